"""One module for each kind of outcome: all that the rest needs to know of it."""
