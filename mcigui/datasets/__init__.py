"""Read a folder, a manifest, BIDS or ADNI into subjects with their visits."""
