"""Moved."""

from homolog.engine.signatures.encoders.networks import *  # noqa: F403
