"""Penalties, and the paths that join them to a solver."""
