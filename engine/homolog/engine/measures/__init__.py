"""Shapes as weighted points (normal cycles, currents and varifolds), and the distance between them."""
