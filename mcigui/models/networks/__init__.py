"""The 3D networks: blocks, model folders, inference and heatmaps."""
