"""Flattens nested iterables."""

import collections


def flatten(items):
    """The leaves of `items`, in order. A string is a leaf."""
    leaves = []
    for item in items:
        if isinstance(item, collections.Iterable) and not isinstance(item, str):
            leaves.extend(flatten(item))
        else:
            leaves.append(item)
    return leaves
