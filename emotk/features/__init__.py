"""From samples to frames, and the table that holds frames."""
