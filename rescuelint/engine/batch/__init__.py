"""Verify many rescues, and score them."""
