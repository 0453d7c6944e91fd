"""File to table, table to column roles, roles to design matrix."""
