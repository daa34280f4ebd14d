"""Made-up specimens that have no joints, in millimetres."""
