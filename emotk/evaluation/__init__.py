"""The score table, and what is computed from it: calibration, metrics and significance."""
