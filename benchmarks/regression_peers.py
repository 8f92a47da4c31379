"""Peers of `LaplacianRegressor`, with the same `predict(return_std)` and `predict_interval`."""

import io
import shutil
import subprocess
import warnings
from functools import lru_cache
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel

from sobolab.checks import Array

# The script reads rows of y and X from stdin, and predicts the rows whose y is NA. It fits one
# thin-plate spline for up to three features, and an additive model for more.
_MGCV_SCRIPT = """
rows <- read.table(file("stdin")); train <- rows[!is.na(rows$V1), ]; xs <- names(rows)[-1]
if (length(xs) <= 3) {
  k <- min(c(30, 60, 100)[length(xs)], nrow(unique(train[xs])) - 1)
  terms <- sprintf("s(%s, k = %d)", paste(xs, collapse = ", "), k)
} else {
  k <- pmin(sapply(train[xs], function(x) length(unique(x))) - 1, 10, nrow(train) %/% length(xs))
  terms <- ifelse(k < 3, xs, sprintf("s(%s, k = %d)", xs, k))
}
model <- mgcv::gam(reformulate(terms, "V1"), data = train, method = "REML")
pred <- predict(model, rows[is.na(rows$V1), ], se.fit = TRUE)
write.table(cbind(pred$fit, pred$se.fit, sqrt(model$sig2)), col.names = FALSE, row.names = FALSE)
"""


class _PeerRegressor:
    def predict_distribution(self, X: Array) -> tuple[Array, Array, Array | float]:
        """Return the mean, its standard error, and the standard deviation of the noise."""
        raise NotImplementedError

    def predict(self, X: Array, return_std: bool = False) -> Any:
        mean, standard_error, _ = self.predict_distribution(X)
        return (mean, standard_error) if return_std else mean

    def predict_interval(self, X: Array) -> tuple[Array, Array]:
        mean, standard_error, noise_std = self.predict_distribution(X)
        half_width = 1.96 * np.hypot(standard_error, noise_std)
        return mean - half_width, mean + half_width


class GaussianProcess(_PeerRegressor):
    """Scikit-learn's Gaussian process: Matern 5/2, a length scale per feature, and white noise."""

    def fit(self, X: Array, y: Array) -> Self:
        kernel = 1.0 * Matern(np.ones(X.shape[1]), nu=2.5) + WhiteKernel(0.1)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self._model = GaussianProcessRegressor(kernel, normalize_y=True).fit(X, y)
        self._noise_std = np.sqrt(self._model.kernel_.k2.noise_level) * y.std()
        return self

    def predict_distribution(self, X: Array) -> tuple[Array, Array, float]:
        mean, total_std = self._model.predict(X, return_std=True)
        return mean, np.sqrt(np.maximum(total_std**2 - self._noise_std**2, 0)), self._noise_std


class Mgcv(_PeerRegressor):
    """A generalised additive model from R's mgcv, fitted by REML. Requires `Rscript` on PATH."""

    def fit(self, X: Array, y: Array) -> Self:
        self._training_rows = np.column_stack([y, X])
        return self

    def predict_distribution(self, X: Array) -> tuple[Array, Array, Array]:
        if not shutil.which("Rscript"):
            raise RuntimeError("the mgcv peer requires R, but Rscript is not on PATH")
        buffer = io.BytesIO()
        np.savetxt(buffer, np.r_[self._training_rows, np.insert(X, 0, np.nan, axis=1)])
        output = _run_mgcv(buffer.getvalue().replace(b"nan", b"NA"))
        mean, standard_error, noise_std = np.loadtxt(io.BytesIO(output), unpack=True)
        return mean, standard_error, noise_std


@lru_cache(1)
def _run_mgcv(rows: bytes) -> bytes:
    return subprocess.check_output(["Rscript", "-e", _MGCV_SCRIPT.strip()], input=rows)
