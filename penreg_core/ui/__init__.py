"""Widgets, the workspace and background jobs."""
