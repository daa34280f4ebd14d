"""The thread pool, and the work that runs in it on behalf of the window."""
