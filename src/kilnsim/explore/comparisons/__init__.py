"""A comparison: variants of a device beside a baseline, under one workload or several."""
