"""Is a task fair, and are its tests sound? And better statements for those that are not."""
