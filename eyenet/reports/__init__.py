"""report.html for each command: one file that opens offline."""
