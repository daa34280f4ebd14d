"""A study's landmarks: calibrating them, carrying them to each specimen, and keeping what people correct."""
