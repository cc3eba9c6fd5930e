"""A run on disk: its records, its resumption and its budget."""
