"""From outlines to what studies report: size, lids, blinks, gaze and colour."""
