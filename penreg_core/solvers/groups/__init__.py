"""The group lasso's subproblems."""
