"""The networks, the rows that they read, and their files."""
