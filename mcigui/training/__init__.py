"""Cohorts, splits, fitting and simulated atrophy."""
