"""Metrics, intervals and calibration, for every kind of model."""
