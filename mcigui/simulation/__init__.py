"""Simulated atrophy and rescans, for training, the example and benchmarks."""
