"""How the smoother's error falls with the sample size, at the rho of Theorem 1."""
