"""What a shape looks like about each of its points, whatever its pose and meshing. Signatures and alignment share it."""
