"""Arms, prompts, feedback and runs."""
