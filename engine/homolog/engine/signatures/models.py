"""Moved."""

from homolog.engine.signatures.encoders.models import *  # noqa: F403
