"""Where work runs: threads, worker processes, Dask, the cache and the Keras back end."""
