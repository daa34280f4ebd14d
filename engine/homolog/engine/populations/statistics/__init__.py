"""Testing a model of shape, on a study or on landmark files."""
