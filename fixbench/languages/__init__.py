"""A folder for each language. `base` says what one is made of, and `registry` lists them."""
