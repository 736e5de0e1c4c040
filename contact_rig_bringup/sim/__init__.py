"""A simulated rig: an arm, a gripper and their sensors, with contact events from the physics.

A scripted operator drives a MuJoCo model. The physics gives a trace of the true state. Ideal
sensors and cameras sample that trace, and simulated drivers add faults and serialise the result.

What to simulate:
    channels.py           The rig's channels, with the faults that are typical of each.
    objects.py            The materials and shapes that the gripper handles.
    settings.py           ``SimSettings``, the faults of a run, and its random streams.

The physics:
    scene.py              The rig's dimensions and its MuJoCo model.
    friction.py           Sticking and sliding between the pads and the object.
    physics.py            Steps the model, and keeps the trace of the true state.
    truth.py              Finds the true contact events in the trace.

What the robot does:
    motion.py             Smooth moves of the hand, and inverse kinematics.
    scripted_operator.py  Grasps, lifts and releases an object, and marks what it does.
    scenarios.py          The script of each scenario.
    episodes.py           Runs one scenario after another through the physics.

What the rig publishes:
    cdr.py                Serialises messages quickly, from templates.
    footprint.py          Spreads a pad's force over its surface.
    sensors.py            The ideal sensors that give numbers.
    painting.py           Paints the table and the model's solids, without OpenGL.
    cameras.py            The cameras, the optical gel, and their image noise.
    drivers.py            Gives each channel its clock, latency, noise and bias.
    simulation.py         ``Simulation`` and ``write_session``, which put it all together.
    node.py               Publishes a simulation in real time. Only this file imports ROS.
"""

from contact_rig_bringup.sim.objects import MATERIALS, SHAPES
from contact_rig_bringup.sim.settings import SCENARIOS, ChannelFaults, Faults, SimSettings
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
