"""The Study tab: a batch, from its pairs to its review."""
