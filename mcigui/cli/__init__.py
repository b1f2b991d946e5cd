"""The command line: a thin front on the package's functions."""
