"""Contact event detectors, their fusion and their scoring."""
