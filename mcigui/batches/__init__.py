"""Score a whole study: find the pairs, run them, and keep the results safe."""
