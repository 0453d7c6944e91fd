"""From columns and their meaning to the matrix that is fitted."""
