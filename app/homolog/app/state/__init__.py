"""What is loaded, selected and set: immutable values, and the one store that announces their changes."""
