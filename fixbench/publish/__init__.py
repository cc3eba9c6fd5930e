"""Task sets in the forms in which others use them."""
