"""Fits a whole drive: its over-provisioning, garbage collection, SLC cache and power."""
