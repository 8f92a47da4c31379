"""The smoothing theorems under varied graph radii, kernels, densities and signal smoothness."""
