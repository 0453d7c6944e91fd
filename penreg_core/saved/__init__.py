"""File formats, which do not change when the code does."""
