"""Results to sentences, tables and files."""
