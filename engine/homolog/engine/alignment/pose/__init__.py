"""Changes of pose: matching two shapes along their own surfaces, and bending one as rigidly as it can be."""
