"""From a pair of files to a result."""
