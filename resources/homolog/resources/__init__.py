"""Sample shapes, trained weights and their credits."""
