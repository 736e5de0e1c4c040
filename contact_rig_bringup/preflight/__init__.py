"""Run a preflight on the live or the simulated rig."""

from contact_rig_bringup.preflight.run import live_preflight, simulated_preflight

__all__ = ["live_preflight", "simulated_preflight"]
