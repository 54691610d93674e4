"""Scorers, and the models made of them."""
