"""Conversions that must be the same everywhere."""

DAYS_PER_MONTH = 365.25 / 12
MAX_INTERVAL_MONTHS = 240  # longer than MCI is followed; a larger number is probably in days
