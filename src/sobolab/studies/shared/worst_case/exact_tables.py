"""Pool the bias matrices of `exact_measure.py` over replicates."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from sobolab.artifacts.formats.archive import open_archive
from sobolab.artifacts.provenance import read_provenance
from sobolab.studies.shared.worst_case.exact import bracket_worst_bias

BIAS_COLUMNS = ["bias_lower", "bias_upper", "bias_cosine", "bias_family"]


def read_exact_biases(paths: list[Path]) -> pd.DataFrame:
    """Return a row for each replicate, n and rho, with its terms of four squared biases at M = 1.

    Their means over replicates are the two ends of the bracket, the bias of the worst single
    cosine, and that of the worst in the family of `measure_profile`.
    """
    replicates_by_size = defaultdict(list)
    for artifact in map(read_provenance, paths):
        with open_archive(artifact.path, artifact.format) as archive:
            for index, (labels, _) in enumerate(artifact.cells):
                replicates_by_size[labels["n"]].append((labels, archive.read_value(index)))

    tables = []
    for replicates in replicates_by_size.values():
        labels, measurements = zip(*replicates, strict=True)
        stack = np.array(
            [measurement.evidence["bias_matrices"] for measurement in measurements], float
        )
        for index, rho in enumerate(measurements[0].rows["rho"]):
            lower, upper, _ = bracket_worst_bias(stack[:, index])
            cosines = stack[:, index].diagonal(axis1=1, axis2=2)
            family = cosines[:, measurements[0].evidence["in_family"]]
            worst = (biases[:, biases.mean(axis=0).argmax()] for biases in (cosines, family))
            columns = dict(zip(BIAS_COLUMNS, (lower, upper, *worst), strict=True))
            variances = [measurement.rows["trace2"][index] for measurement in measurements]
            tables.append(pd.DataFrame(labels).assign(rho=rho, trace2=variances, **columns))
    return pd.concat(tables, ignore_index=True)
