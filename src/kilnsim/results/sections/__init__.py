"""The sections of the summary. Each gives its lines, or none where the run has nothing to say."""
