"""Distances, trees, resampling, correlations and scores."""
