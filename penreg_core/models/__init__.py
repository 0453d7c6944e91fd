"""Paths, which join an outcome and a penalty to a solver."""
