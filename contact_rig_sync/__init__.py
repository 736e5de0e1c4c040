"""Clocks, rates, latency and alignment."""
