import math

from sobolab.studies import Count, Positive, Section, Sizes, Study, Summary, exhibit, radius_for

class Settings(Section):  # the section `my_study` of the config, with its defaults
    sizes: Sizes = [1000, 2000, 4000, 8000]
    replicates: Count = 10
    sigma: Positive = 1.0

my_study_settings = read_settings("my_study", Settings)
my_study_grid = declare_grid(
    "my_study", my_study_settings.sizes, my_study_settings.replicates,
    radius=lambda point: radius_for("cube", 2, point.n, degree=3 * math.log(point.n)),
    rho=lambda point: 10 * my_study_settings.sigma * point.n**-1.5 / point.radius**4,
)

use rule run_step as measure_my_study_errors with:
    """Call `error` for each size and replicate of the grid."""
    input:
        data="<results>/data/cube/d2/{grid}.npz",
        graph="<results>/graphs/cube/d2/{grid}/radius.npz",
    output: "<results>/measurements/my_study_errors/{grid}.npz"
    params: **describe_call("studies.my_study.measure:error", "rho", "sigma")
    log: "<logs>/measure_my_study_errors/{grid}.log"
    benchmark: "<logs>/measure_my_study_errors/{grid}.tsv"

use rule run_step as tabulate_my_study_errors with:
    """Average the errors over the replicates."""
    input: rows=expand(rules.measure_my_study_errors.output, grid=my_study_grid.parts)
    output: "<reports>/tables/my_study.csv"
    params: **describe_call("studies.my_study.tables:mean_errors")
    log: "<logs>/tabulate_my_study_errors.log"
    benchmark: "<logs>/tabulate_my_study_errors.tsv"

use rule run_step as judge_my_study with:
    """Give each claim a verdict."""
    input: table="<reports>/tables/my_study.csv"
    output: "<results>/claims/my_study.csv"
    params: **describe_call("studies.my_study.claims:judge")
    log: "<logs>/judge_my_study.log"
    benchmark: "<logs>/judge_my_study.tsv"

add_study("my_study", Study(
    title="my_study: the error at the theorem's rho",
    statement=r"""In two dimensions, Theorem 1 says that with $\rho \propto n^{-3/2} r^{-4}$ the
    error of Laplacian smoothing falls at least as fast as $n^{-1/2}$.""",
    exhibits=[exhibit(  # of <reports>/tables/my_study.csv
        "my_study", "Error against sample size",
        caption="The mean squared error at the design points. Bands are two standard errors.",
        draw="studies.my_study.figures:errors",
        summary=Summary("Mean squared errors.", "studies.my_study.tables:for_print"),
    )],
    claims=rules.judge_my_study,
))
