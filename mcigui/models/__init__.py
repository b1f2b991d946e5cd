"""Model cards, the guard against leakage, and each kind of model."""
