"""Data sets, losses and the loop that trains an encoder, and the scores that judge it."""
