"""Mixtures of diagonal Gaussians: evaluation, statistics, updates and splitting."""
