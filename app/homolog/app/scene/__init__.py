"""Draws a document with pyvista. No Qt, so the command line makes the same pictures as the window."""
