"""From outlines to what a study reports."""
