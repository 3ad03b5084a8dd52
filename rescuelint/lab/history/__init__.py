"""The original's own environment, and what it tells about when a failure began."""
