"""What `fixbench.__all__` offers: thin, checked fronts to the code that the commands call."""
