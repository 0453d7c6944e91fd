"""What a table means: decided from its values first and its names second, or else asked."""
