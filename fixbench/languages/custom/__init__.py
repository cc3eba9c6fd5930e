"""Any language, by a recipe in the settings."""
