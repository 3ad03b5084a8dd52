"""Guards a coding agent while it works."""
