"""One module for each penalty."""
