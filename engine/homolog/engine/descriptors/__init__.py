"""What a shape looks like about each of its points, in any pose and meshing."""
