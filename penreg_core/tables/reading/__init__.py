"""From a file's bytes to columns that are understood."""
