"""Rendered eyes with exact truth."""
