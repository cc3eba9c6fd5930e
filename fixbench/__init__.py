"""Turn a git history into verified bug-fix tasks, and measure a model on them."""
