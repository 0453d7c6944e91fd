"""Tests of predictors, and their intervals."""
