"""Records, replays and watches calls inside the rescued project's interpreter.

This package is copied beside the project under another name, so its imports are relative. It uses the
standard library alone, and runs on Python 3.6 and newer.
"""
