"""The tools at the right of the window, one for each kind of question."""
