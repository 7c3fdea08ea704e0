"""Training, and the only place that imports Lightning."""
