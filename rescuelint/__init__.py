"""Tells a maintainer whether to merge a rescue."""

__version__ = "0.1.0"
