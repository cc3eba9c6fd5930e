"""The stored records, sets and runs on disk, repository mirrors and trees."""
