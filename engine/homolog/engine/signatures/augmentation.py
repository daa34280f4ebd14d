"""Moved."""

from homolog.engine.signatures.training.augmentation import *  # noqa: F403
