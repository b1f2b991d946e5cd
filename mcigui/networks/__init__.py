"""Blocks, heads, model folders, inference and Grad-CAM."""
