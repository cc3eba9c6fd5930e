"""Tasks made from tasks."""
