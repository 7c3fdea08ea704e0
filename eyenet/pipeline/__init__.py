"""From pixels to rows: locate, segment, trace the edge, track."""
