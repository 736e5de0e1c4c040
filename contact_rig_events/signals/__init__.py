"""Streaming building blocks that the detectors share."""
