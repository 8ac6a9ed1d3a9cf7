"""Where work runs, what it may take, and how it is stopped."""
