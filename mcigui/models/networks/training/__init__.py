"""Samples, splits, schedules and fitting."""
