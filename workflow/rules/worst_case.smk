# The smoother's response to a family of signals, from which four studies compute worst cases.


include: "setup/worst_case.smk"


use rule run_step as profile_smoother with:
    """Compute the bias on each cosine of a family, and the variance, along a grid of rho."""
    input:
        data=SAMPLE,
        graph=RADIUS_GRAPH,
    output:
        "<results>/measurements/profile/{domain}/d{d}/{grid}/order{order}.npz",
    log:
        "<logs>/profile_smoother/{domain}_d{d}_{grid}_order{order}.log",
    benchmark:
        "<logs>/profile_smoother/{domain}_d{d}_{grid}_order{order}.tsv"
    wildcard_constraints:
        order="1|2",
    params:
        **describe_call(
            "sobolab.studies.shared.worst_case.measure:measure_profile",
            *("domain", "radius", "kernel", "M", "highest", "order"),
            stream="profile",
        ),


use rule run_step as profile_knn_smoother with:
    """Compute the same profile on kNN graphs."""
    input:
        data=SAMPLE,
        graph=KNN_GRAPH,
    output:
        "<results>/measurements/profile/{domain}/d{d}/{grid}/knn.npz",
    log:
        "<logs>/profile_knn_smoother/{domain}_d{d}_{grid}_knn.log",
    benchmark:
        "<logs>/profile_knn_smoother/{domain}_d{d}_{grid}_knn.tsv"
    params:
        **describe_call(
            "sobolab.studies.shared.worst_case.measure:measure_profile",
            *("domain", "radius", "M", "highest"),
            stream="profile",
        ),


use rule run_step as compute_bias_matrices with:
    """Compute the bias on every combination of the lowest cosines, for the exact worst case."""
    input:
        data=SAMPLE,
        graph="<results>/graphs/{domain}/d{d}/{grid}/{graph}.npz",
    output:
        "<results>/measurements/bias_matrices/{domain}/d{d}/{grid}/{graph}.npz",
    log:
        "<logs>/compute_bias_matrices/{domain}_d{d}_{grid}_{graph}.log",
    benchmark:
        "<logs>/compute_bias_matrices/{domain}_d{d}_{grid}_{graph}.tsv"
    wildcard_constraints:
        graph="knn|radius",
    params:
        **describe_call(
            "sobolab.studies.shared.worst_case.exact_measure:measure_bias_matrices",
            *("radius", "kernel", "M", "highest", "scale_factors"),
            stream="bias_matrices",
        ),
