"""The Study tab's Analysis page."""
