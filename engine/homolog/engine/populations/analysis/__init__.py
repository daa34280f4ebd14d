"""What is computed from a study's numbers. Nothing here reads or writes a file."""
