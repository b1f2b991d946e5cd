"""What changed between two visits, measured from the scans alone."""
