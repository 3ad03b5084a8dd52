"""Runs the parts and decides the verdict."""
