# The interpolation paper: smooth interpolation of noisy data overfits harmfully.


include: "setup/overfitting.smk"
include: "overfitting/risk.smk"
include: "overfitting/spaces.smk"
include: "overfitting/proof.smk"


OVERFITTING_TABLES = RISK_TABLES | SPACE_TABLES | PROOF_TABLES


use rule run_step as tabulate_overfitting with:
    """Aggregate the measurements into one of OVERFITTING_TABLES."""
    input:
        get_table_inputs(OVERFITTING_TABLES),
    output:
        "<reports>/tables/{exhibit}.csv",
    log:
        "<logs>/tabulate_overfitting/{exhibit}.log",
    benchmark:
        "<logs>/tabulate_overfitting/{exhibit}.tsv"
    wildcard_constraints:
        exhibit=build_name_pattern(OVERFITTING_TABLES),
    localrule: True
    params:
        **select_table_call(OVERFITTING_TABLES),


use rule run_step as judge_overfitting with:
    """Evaluate the study's claims from its tables."""
    input:
        risks="<reports>/tables/overfitting.csv",
        settings="<reports>/tables/overfitting_settings.csv",
        proof="<reports>/tables/overfitting_proof.csv",
        edges="<reports>/tables/overfitting_edges.csv",
        spaces="<reports>/tables/overfitting_spaces.csv",
    output:
        "<results>/claims/overfitting.csv",
    log:
        "<logs>/judge_overfitting.log",
    benchmark:
        "<logs>/judge_overfitting.tsv"
    localrule: True
    params:
        **describe_call("sobolab.studies.overfitting.claims:judge_overfitting", "losses"),


text = StudyText("overfitting")
OVERFITTING_EXHIBITS = [
    text.create_exhibit("overfitting", "figures:plot_risks", "summaries:summarise_risks"),
    text.create_exhibit(
        "overfitting_fits", "figures:plot_example_fits", "summaries:summarise_example_fits"
    ),
    text.create_exhibit(
        "overfitting_settings",
        "figures:plot_settings",
        "summaries:summarise_settings",
        summary_options={"losses": OVERFITTING.losses},
        losses=OVERFITTING.losses,
    ),
    text.create_exhibit(
        "overfitting_spaces",
        "spaces.figures:plot_spaces",
        "summaries:summarise_spaces",
    ),
    text.create_exhibit(
        "overfitting_map",
        "spaces.figures:plot_risk_map",
        "summaries:summarise_risk_map",
    ),
    text.create_exhibit(
        "overfitting_plateau",
        "figures:plot_plateaus",
        "summaries:summarise_plateaus",
    ),
    text.create_exhibit(
        "overfitting_proof",
        "proof_figure:plot_proof_steps",
        "summaries:summarise_proof_steps",
    ),
    text.create_exhibit(
        "overfitting_edges", "figures:plot_edge_cases", "summaries:summarise_edge_cases"
    ),
]
add_study(
    "overfitting",
    text.create_study(
        rules.judge_overfitting,
        *[item for item in OVERFITTING_EXHIBITS if item.name in OVERFITTING_TABLES],
    ),
)
