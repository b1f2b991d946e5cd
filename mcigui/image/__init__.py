"""Volumes and grids, the template, and registration."""
