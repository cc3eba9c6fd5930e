"""A set -> folders that another harness runs, with Docker and without fixbench."""
