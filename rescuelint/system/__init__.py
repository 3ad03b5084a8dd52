"""Git and subprocesses."""
