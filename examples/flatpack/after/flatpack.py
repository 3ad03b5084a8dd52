"""Flattens nested iterables."""


def flatten(items):
    """The leaves of `items`, in order. A string is a leaf."""
    leaves = []
    for item in items:
        if isinstance(item, (list, tuple)):
            leaves.extend(flatten(item))
        else:
            leaves.append(item)
    return leaves
