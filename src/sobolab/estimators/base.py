"""The conversion of an estimator's input X, an array or a data frame, to feature codes."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from sobolab.checks import Array, convert_to_pandas, validate_array
from sobolab.io.features import Feature, FeatureSet
from sobolab.io.frames import encode_frame, infer_features


class FeatureEstimator(BaseEstimator):
    """An estimator that is fitted when it has the attribute `_fit`."""

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fit")

    def _encode_rows(
        self, X: Any, responses: Array | None = None, **checks: Any
    ) -> tuple[Any, FeatureSet]:
        """Return the codes and the features. Category levels come from rows with `responses`."""
        features = None
        if isinstance(X := convert_to_pandas(X), pd.DataFrame):
            features = infer_features(X, np.zeros(len(X)) if responses is None else responses)
            X = encode_frame(X, features)
        X = validate_data(self, validate_array(X, "X"), dtype=np.float64, **checks)
        return X, features or FeatureSet(tuple(Feature(f"x{i}") for i in range(X.shape[1])))

    def _encode_queries(self, X: Any, features: FeatureSet, **checks: Any) -> Any:
        if isinstance(X := convert_to_pandas(X), pd.DataFrame):
            X = encode_frame(validate_data(self, X, reset=False, skip_check_array=True), features)
        elif not all(feature.is_numeric for feature in features.members):
            raise ValueError(
                f"X must be a data frame, not {type(X).__name__}, because the model was "
                "fitted with date or text columns"
            )
        return validate_data(self, validate_array(X, "X"), dtype=np.float64, reset=False, **checks)
