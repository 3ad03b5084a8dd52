"""One file per rule, named after it: check(Comparison) yields findings."""
