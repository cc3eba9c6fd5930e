"""Python: environments by date, pytest and declarations."""
