"""Mulligan's exemplar search."""
