"""Tests as facts: which are collected, what each checks, when it is skipped, and what it replaces."""
