"""eyenet."""
