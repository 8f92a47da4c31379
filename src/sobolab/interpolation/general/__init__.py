"""Mesh-free near-minimisers in W^{k,p}(R^d). The entry point is `minimiser.NearMinimiser`."""
