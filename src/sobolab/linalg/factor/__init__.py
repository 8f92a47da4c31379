"""Direct factorisations of diag(mass) + rho L. `dispatch.factor_system` selects the cheapest."""
