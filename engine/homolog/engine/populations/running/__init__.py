"""Doing the same work for every specimen, on any workers, so that a stopped run can go on."""
