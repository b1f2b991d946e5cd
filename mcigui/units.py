"""Conversions that must be the same everywhere."""

DAYS_PER_MONTH = 365.25 / 12
