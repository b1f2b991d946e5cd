"""Metrics and intervals, for every kind of model."""
