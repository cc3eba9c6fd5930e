"""A folder per language, behind the seam in `base`."""
