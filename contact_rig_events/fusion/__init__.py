"""From the cues of many detectors to one event per physical event."""
