"""Plots and HTML pages that open offline."""
