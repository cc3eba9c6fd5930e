"""Where jobs run: in threads here, or on the machines of a Dask cluster."""
