"""A model on the measured volumes and rates, with age and sex. It trains in seconds on a CPU."""
