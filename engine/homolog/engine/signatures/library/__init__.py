"""Where signatures are kept: the user's library, and the index of the samples."""

from homolog.engine.signatures.library.library import AddReport, Entry, Library

__all__ = ["AddReport", "Entry", "Library"]
