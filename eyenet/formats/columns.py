"""The column names that results and labels share."""

STATUSES = ("ok", "closed", "no_eye", "unsure", "unreadable")
ELLIPSE = ("x_px", "y_px", "major_px", "minor_px", "angle_deg")
PUPIL = [f"pupil_{field}" for field in ELLIPSE]
IRIS = [f"iris_{field}" for field in ELLIPSE]
GAZE = ["gaze_x", "gaze_y", "gaze_z"]
CALIBRATED = ["calibrated_azimuth_deg", "calibrated_elevation_deg"]
GAZE_SOURCES = (None, "pupil", "lids")
