"""Harmful overfitting: the excess risk of interpolants of nearly minimal Sobolev norm."""
