"""Repeats stored results from their own records, and says whether they come out the same."""
