"""What a design and a model's predictions say about themselves."""
