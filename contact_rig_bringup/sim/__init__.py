"""A simulated rig: an arm, a gripper and their sensors, with contact events from the physics."""

from contact_rig_bringup.sim.faults import ChannelFaults, Faults
from contact_rig_bringup.sim.objects import MATERIALS, SHAPES
from contact_rig_bringup.sim.settings import SCENARIOS, SimSettings
from contact_rig_bringup.sim.simulation import Simulation, write_session

__all__ = [
    "MATERIALS",
    "SCENARIOS",
    "SHAPES",
    "ChannelFaults",
    "Faults",
    "SimSettings",
    "Simulation",
    "write_session",
]
