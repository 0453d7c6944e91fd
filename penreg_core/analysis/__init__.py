"""One frozen settings object, and running it."""
