"""Gaussian sums, direct and on a grid. The only code that knows about devices."""
