"""Design-space exploration: comparisons, sweeps and searches."""
