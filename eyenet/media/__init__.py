"""Photos and videos in."""
