"""What changed between visits, measured from the scans alone."""
