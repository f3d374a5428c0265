"""From a suite to a run folder."""
