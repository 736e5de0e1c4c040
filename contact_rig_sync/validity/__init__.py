"""The one verdict on each sample: what is a gap, and what is unusable."""
