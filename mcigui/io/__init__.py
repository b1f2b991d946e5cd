"""Read scans and tables, and write them."""
