"""Learned signatures, and searching by them."""
