"""Paths for any likelihood, by Newton's method."""
