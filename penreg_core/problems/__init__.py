"""Rows, checked and standardised, as problems for the solvers."""
