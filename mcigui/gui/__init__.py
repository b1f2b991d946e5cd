"""The window: a thin front on the package's functions, and the only place that imports Qt."""
