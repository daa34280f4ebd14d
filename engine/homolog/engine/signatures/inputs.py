"""Moved."""

from homolog.engine.signatures.encoders.inputs import *  # noqa: F403
