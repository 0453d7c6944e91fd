"""Workspaces, background jobs and the server's guards."""
