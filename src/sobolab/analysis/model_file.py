"""Serialisation of a fitted model as plain arrays in model.npz.

The array keys are part of the file format, so they must outlive a renamed attribute.
"""

import io
import json
from collections.abc import Mapping
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sobolab.analysis.output_names import MODEL_FILE
from sobolab.checks import Array
from sobolab.estimators.class_model import compute_probabilities
from sobolab.estimators.estimate import CombinedEstimate, compute_metric_scales
from sobolab.estimators.geometry import Scaling
from sobolab.estimators.graph.nodes import NodeSet
from sobolab.estimators.local.extension import LocalInterpolator, LocalLinearBlend
from sobolab.estimators.local.piecewise_linear import PiecewiseLinear
from sobolab.estimators.predictor import Predictor, ProbabilisticPredictor
from sobolab.estimators.process.kernel import CovarianceKernel
from sobolab.estimators.process.observations import Observations
from sobolab.estimators.process.posterior import GaussianProcess
from sobolab.estimators.process.trend import LinearTrend
from sobolab.estimators.propagation import UNLABELLED
from sobolab.estimators.sample import Sites
from sobolab.estimators.variance_model import VarianceModel
from sobolab.estimators.wide.predictor import WidePredictor, WideUncertainty
from sobolab.io.features import Feature, FeatureSet

# The arrays are valid only with the constants of the local fits, the kernel and the variance model,
# so changing those needs a new version. Format 2 has only the local fits, and no uncertainty.
# Format 3 lacks the linear trend, the variance floors, the decimal mark and the order of day and
# month. It has one more entry after a network's node names.
FORMAT_VERSION, _LOCAL_LINEAR_FORMAT_VERSION = 4, 2
_KERNEL_FIELDS_BY_KEY = {
    "lengths": "length_scales",
    "smooth": "smooth_variance",
    "rough": "rough_variance",
    "plane": "linear_variance",
    "noise": "noise_variance",
    "shared": "group_variance",
    "level": "constant_variance",
}
_WIDE_KEYS = "node_values", "slopes", "bounds", "is_undetermined"
_WIDE_UNCERTAINTY_KEYS = (
    "standard_errors",
    "prior_std",
    "noise_level",
    "median_weight",
    "conformal_scores",
)
ModelArrays = Mapping[str, Array]


@dataclass(frozen=True)
class NetworkModel:
    """A fit on a network, with a value and a standard error for each node."""

    column: str  # the name of the table's node column
    node_names: Array
    values: Array
    standard_errors: Array
    noise_std: float  # of a response of median weight
    bounds: Array


class NodeNames(NamedTuple):
    column: str  # the name of the table's node column
    names: Array


@dataclass(frozen=True)
class ClassModel:
    """Class scores at the nodes of a network, or of a graph on features."""

    nodes: NodeSet | NodeNames
    classes: Array
    scores: Array  # (node, class); NaN at a node with no path to a label
    inverse_temperature: float

    def classify(self, scores: Array) -> tuple[Array, Array]:
        """Return each row's class code and its probability, or -1 and NaN if its scores are NaN."""
        codes = np.where(np.isnan(scores[:, 0]), UNLABELLED, scores.argmax(axis=1))
        return codes, compute_probabilities(scores, self.inverse_temperature).max(axis=1)

    def decode_classes(self, codes: Array) -> Array:
        """Return the class of each code, or None for -1."""
        return np.append(self.classes, np.array([None]))[codes]


def serialise_class_model(model: ClassModel) -> bytes:
    nodes = model.nodes
    node_arrays = (
        _serialise_nodes(nodes)
        if isinstance(nodes, NodeSet)
        else {"network": _encode_json([nodes.column, nodes.names.tolist()])}
    )
    return _build_archive(
        **node_arrays,
        classes=_encode_json(model.classes.tolist()),
        scores=model.scores,
        inverse_temperature=model.inverse_temperature,
    )


def serialise_wide_predictor(predictor: WidePredictor) -> bytes:
    assert predictor.uncertainty is not None
    return _build_archive(
        **_serialise_nodes(predictor.nodes),
        **{name: getattr(predictor, name) for name in _WIDE_KEYS},
        **{name: getattr(predictor.uncertainty, name) for name in _WIDE_UNCERTAINTY_KEYS},
    )


def serialise_predictor(predictor: ProbabilisticPredictor) -> bytes:
    estimate, variance_model = predictor.estimate, predictor.variance_model
    blend = estimate.local_linear
    return _build_archive(
        **_serialise_features(predictor.features, predictor.scaling),
        points=blend.sites.points,
        mass=blend.sites.weights,
        values=blend.sites.values,
        knots=blend.trend.knots,
        trend=blend.trend.knot_values,
        warps=[warp.knot_values for warp in blend.warps],
        local_weights=blend.local_weights,
        global_weights=blend.global_weights,
        bounds=blend.bounds,
        **_serialise_process("process", estimate.process),
        residuals=estimate.residual_interpolator.sites.values,
        shares=[estimate.graph_weight, estimate.local_linear_weight],
        range=estimate.bounds,
        **_serialise_process("roots", variance_model.sqrt_error_process),
        factors=[
            variance_model.scale,
            variance_model.mean_factor,
            variance_model.median_weight,
            variance_model.min_variance,
            variance_model.min_standard_error,
        ],
        errors=variance_model.conformal_scores,
    )


def serialise_network_model(model: NetworkModel) -> bytes:
    metadata = [model.column, model.node_names.tolist(), model.noise_std]
    return _build_archive(
        network=_encode_json(metadata),
        range=model.bounds,
        values=model.values,
        standard_errors=model.standard_errors,
    )


def load_model(directory: Path) -> Predictor | WidePredictor | NetworkModel | ClassModel:
    """Load the model that `sobolab fit` saved in `directory`."""
    if not (path := directory / MODEL_FILE).is_file():
        raise ValueError(
            f"{directory} has no {MODEL_FILE}: pass the output directory of sobolab fit"
        )
    try:
        with path.open("rb") as file:
            arrays = dict(np.load(file, allow_pickle=False))
        if arrays["format"] not in range(_LOCAL_LINEAR_FORMAT_VERSION, FORMAT_VERSION + 1):
            raise ValueError(
                f"format {arrays['format']} is not supported; expected 2 to {FORMAT_VERSION}"
            )
        if "classes" in arrays:
            return _deserialise_class_model(arrays)
        if "node_values" in arrays:
            return _deserialise_wide_predictor(arrays)
        if "network" in arrays:
            return _deserialise_network_model(arrays)
        return _deserialise_predictor(arrays)
    except Exception as error:  # zipfile, zlib and NumPy raise many types on a corrupt archive
        raise ValueError(f"{path} cannot be loaded ({error}): run sobolab fit again") from None


def _serialise_features(features: FeatureSet, scaling: Scaling) -> dict[str, Array]:
    return {
        "features": _encode_json([astuple(feature) for feature in features.members]),
        "columns": scaling.columns,
        "centre": scaling.centre,
        "spread": scaling.scales,
    }


def _deserialise_features(arrays: ModelArrays) -> tuple[FeatureSet, Scaling]:
    if arrays["format"] == _LOCAL_LINEAR_FORMAT_VERSION:
        members = list(map(Feature, arrays["features"].tolist()))
    else:
        records = json.loads(arrays["features"].tobytes())
        members = [
            Feature(name, kind, tuple(levels), *rest) for name, kind, levels, *rest in records
        ]
    scaling = Scaling(arrays["columns"], arrays["centre"], arrays["spread"])
    return FeatureSet(tuple(members)), scaling


def _serialise_nodes(nodes: NodeSet) -> dict[str, Any]:
    assert nodes.scaling is not None
    arrays = _serialise_features(nodes.features, nodes.scaling)
    return arrays | {"points": nodes.points, "neighbour_count": nodes.neighbour_count}


def _deserialise_nodes(arrays: ModelArrays) -> NodeSet:
    return NodeSet(*_deserialise_features(arrays), arrays["points"], int(arrays["neighbour_count"]))


def _deserialise_class_model(arrays: ModelArrays) -> ClassModel:
    nodes: NodeSet | NodeNames
    if "network" in arrays:
        column, names = json.loads(arrays["network"].tobytes())
        nodes = NodeNames(column, np.array(names, object))
    else:
        nodes = _deserialise_nodes(arrays)
    classes = np.array(json.loads(arrays["classes"].tobytes()), object)
    return ClassModel(nodes, classes, arrays["scores"], float(arrays["inverse_temperature"]))


def _deserialise_wide_predictor(arrays: ModelArrays) -> WidePredictor:
    entries: dict[str, Any] = {name: array[()] for name, array in arrays.items()}
    uncertainty = WideUncertainty(**{name: entries[name] for name in _WIDE_UNCERTAINTY_KEYS})
    fields = {name: entries[name] for name in _WIDE_KEYS}
    return WidePredictor(_deserialise_nodes(arrays), **fields, uncertainty=uncertainty)


def _deserialise_network_model(arrays: ModelArrays) -> NetworkModel:
    column, names, *_, noise_std = json.loads(arrays["network"].tobytes())
    return NetworkModel(
        column,
        np.array(names, object),
        arrays["values"],
        arrays["standard_errors"],
        noise_std,
        arrays["range"],
    )


def _deserialise_predictor(arrays: ModelArrays) -> Predictor:
    sites = Sites(arrays["points"], arrays["mass"], arrays["values"])
    features, scaling = _deserialise_features(arrays)
    blend = LocalLinearBlend(
        sites,
        PiecewiseLinear(arrays["knots"], arrays["trend"]),
        [PiecewiseLinear(arrays["knots"], knot_values) for knot_values in arrays["warps"]],
        arrays["local_weights"],
        arrays["global_weights"],
        arrays["bounds"],
    )
    if arrays["format"] == _LOCAL_LINEAR_FORMAT_VERSION:
        return Predictor(features, scaling, blend, sites.points)

    process = _deserialise_process("process", arrays)
    graph_weight, local_linear_weight = arrays["shares"]
    metric_points = sites.points * compute_metric_scales(process)
    residual_sites = Sites(metric_points, sites.weights, arrays["residuals"])
    interpolator = LocalInterpolator(residual_sites, is_linear=True)
    estimate = CombinedEstimate(
        process, interpolator, blend, graph_weight, local_linear_weight, arrays["range"]
    )
    scale, mean_factor, median_weight, *rest = arrays["factors"]
    variance_model = VarianceModel(
        _deserialise_process("roots", arrays),
        scale,
        mean_factor,
        median_weight,
        arrays["errors"],
        *rest,
    )
    return ProbabilisticPredictor(features, scaling, estimate, sites.points, variance_model)


def _serialise_process(prefix: str, process: GaussianProcess) -> dict[str, Any]:
    observations = process.observations
    entries = {key: getattr(process.kernel, field) for key, field in _KERNEL_FIELDS_BY_KEY.items()}
    entries |= {
        "points": observations.points,
        "mass": observations.weights,
        "values": observations.values,
        **asdict(process.kernel.trend),
    }
    if (csr := observations.group_fractions) is not None:
        entries |= {"shares": csr.data, "groups": csr.indices, "starts": csr.indptr}
    return {f"{prefix}_{key}": value for key, value in entries.items()}


def _deserialise_process(prefix: str, arrays: ModelArrays) -> GaussianProcess:
    entries: dict[str, Any] = {
        key.removeprefix(f"{prefix}_"): array[()]  # converts a 0-d array to a scalar
        for key, array in arrays.items()
        if key.startswith(prefix)
    }
    trend = LinearTrend.create_zero(len(entries["lengths"]))
    if "slopes" in entries:
        trend = LinearTrend(entries["centre"], entries["slopes"], entries["loadings"])
    kernel = CovarianceKernel(
        **{field: entries[key] for key, field in _KERNEL_FIELDS_BY_KEY.items()}, trend=trend
    )
    fractions = None
    if kernel.group_variance:
        fractions = sparse.csr_array((entries["shares"], entries["groups"], entries["starts"]))
    observations = Observations(entries["points"], entries["mass"], entries["values"], fractions)
    return GaussianProcess(kernel, observations)


def _encode_json(value: Any) -> Array:
    """Return `value` as JSON bytes. A NumPy string array would pad every string to the longest."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def _build_archive(**arrays: Any) -> bytes:
    np.savez(file := io.BytesIO(), format=FORMAT_VERSION, **arrays)
    return file.getvalue()
