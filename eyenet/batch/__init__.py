"""Prediction over many files: worker processes, resuming, and the tables."""
