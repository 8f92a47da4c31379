"""Estimators that select their own hyperparameters: the regressor and `denoise`."""
