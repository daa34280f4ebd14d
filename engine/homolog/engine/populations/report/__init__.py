"""A study or a test as one HTML page, and the figures in it."""
