"""Shapes and their plain geometry, in numpy."""
