"""The public Python API."""

__version__ = "0.1.0"
