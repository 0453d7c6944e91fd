"""What the design and a fit say about themselves."""
