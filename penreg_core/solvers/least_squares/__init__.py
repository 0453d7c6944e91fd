"""Exact paths for a squared loss."""
