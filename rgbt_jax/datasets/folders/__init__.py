"""A user's own folder: which files belong together, and which labels are theirs."""
