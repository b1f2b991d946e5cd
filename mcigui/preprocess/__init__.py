"""Bias field, brain mask, registration, quality checks and their cache."""
