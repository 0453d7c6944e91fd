"""Short interactive lessons, computed live on synthetic data."""
