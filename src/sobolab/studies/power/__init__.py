"""Level, power and critical radius of the Laplacian smoothing test."""
