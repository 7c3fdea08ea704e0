"""Results as other ecosystems want them, one module for each."""
