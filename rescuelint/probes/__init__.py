"""One file per probe: Lab -> ProbeResult."""
