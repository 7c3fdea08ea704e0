"""Chen's methods that need no training."""
