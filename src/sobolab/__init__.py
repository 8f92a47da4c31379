"""Laplacian smoothing on neighbourhood graphs, and interpolation in Sobolev spaces."""

from typing import TYPE_CHECKING

from sobolab.source.references import export_lazily

# Exports are lazy, so that a job imports and fingerprints only the modules that it uses.
if TYPE_CHECKING:
    from sobolab.artifacts.load import load as load
    from sobolab.audit.fits import fits_behind as fits_behind
    from sobolab.estimators.classifier import LaplacianClassifier as LaplacianClassifier
    from sobolab.estimators.denoise import denoise as denoise
    from sobolab.estimators.propagation import propagate_labels as propagate_labels
    from sobolab.estimators.regressor import LaplacianRegressor as LaplacianRegressor
    from sobolab.graphs.build import knn_graph as knn_graph
    from sobolab.graphs.build import radius_graph as radius_graph
    from sobolab.graphs.graph import Graph as Graph
    from sobolab.interpolation.interpolate import interpolate as interpolate
    from sobolab.smoothing.fit import smooth as smooth
    from sobolab.smoothing.signal import signal_test as signal_test
    from sobolab.smoothing.spectrum import compute_eigenpairs as compute_eigenpairs
    from sobolab.smoothing.spectrum import degrees_of_freedom as degrees_of_freedom
    from sobolab.smoothing.spectrum import eigenvalues as eigenvalues

export_lazily(__name__)
