"""Names what limits a run, from the utilisations and the latency breakdown."""
