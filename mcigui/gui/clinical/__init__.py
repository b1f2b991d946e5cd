"""The Clinical tab. It is built at start-up, so nothing here imports anything slow."""
