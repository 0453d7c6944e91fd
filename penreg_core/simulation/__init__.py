"""Synthetic data with known coefficients."""
