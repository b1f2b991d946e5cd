"""From a batch's results to those of a paper. `analyse.py` is the way in."""
