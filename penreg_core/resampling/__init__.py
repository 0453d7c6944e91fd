"""Folds, tuning, and the one loop that repeats a procedure."""
