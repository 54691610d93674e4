"""Summing up timelines: who talked for how long, how they sounded, and when an alert held."""
