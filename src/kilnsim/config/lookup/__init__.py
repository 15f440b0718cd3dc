"""Finds keys by the words and names that people know from papers and from other simulators."""
