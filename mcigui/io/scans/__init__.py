"""Read any T1 scan into one `Scan`."""
