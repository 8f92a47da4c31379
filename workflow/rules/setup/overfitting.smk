# The grids and helper functions of ../overfitting.smk.

from sobolab.studies.overfitting.cases import BUILT_IN_LOSSES, DOMAIN, SPACES
from sobolab.studies.shared.settings import parse_function_reference

OVERFITTING = RUN.config.overfitting


def declare_overfitting_grid(name, sizes, replicates=OVERFITTING.replicates, certified_count=0):
    """Declare a grid whose k and p are those of SPACES[d]."""
    return declare_grid(
        f"overfitting_{name}",
        sizes,
        replicates,
        radius=lambda point: radius_for(point.domain, point.d, point.n, 3 * math.log(point.n)),
        k=lambda point: SPACES[point.d].k,
        p=lambda point: SPACES[point.d].p,
        certified_count=certified_count,
    )


def list_fit_batches(d, replicate_count):
    """Split the replicates into batches in d = 2 and 3, where a single job would take minutes."""
    return list_batches(math.ceil(replicate_count / {2: 5, 3: 10}.get(d, replicate_count)))
