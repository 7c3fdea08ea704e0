"""Mulligan's exemplar search: covers, the tree, and picking frames from it."""
