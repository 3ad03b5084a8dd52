"""Every way to name a change leads to one Change: two lazily read snapshots."""
