"""Conversions that must be the same everywhere."""

DAYS_PER_MONTH = 365.25 / 12
MAX_INTERVAL_MONTHS = 240  # longer than MCI is followed; a larger number is probably in days
MONTHS_IN = {"m": 1.0, "y": 12.0, "w": 7 / DAYS_PER_MONTH, "d": 1 / DAYS_PER_MONTH}
"""A month, a year, a week and a day, by their first letter."""
