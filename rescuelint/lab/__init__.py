"""Copies, environments and the sandbox, each made once and shared by the probes."""
