"""Moved."""

from homolog.engine.signatures.training.examples import *  # noqa: F403
