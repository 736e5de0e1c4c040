"""The built-in detectors, by sensor. `registry.py`, beside this package, lists them by name.

On the arm:

- `arm.py`: the joints' activity, and the base of the next two detectors.
- `torque.py`: contact from the arm's estimate of external torque.
- `divergence.py`: contact from joints that do not go where they are told.
- `wrench.py`: contact on the tool, from a wrench sensor.
- `strikes.py`: impacts and set-downs in that sensor's raw force.

On a finger:

- `pad.py`: the geometry of a tactile pad, with its load and centre of pressure.
- `taxels.py`: touch on a taxel array.
- `friction_slip.py`: slip on such an array, from its shear at the friction limit.
- `pattern_slip.py`: slip on such an array, from a pattern of pressure that moves.
- `gel.py`: touch and slip on an optical tactile sensor.

In support:

- `audio.py`: clicks in a microphone's sound.
"""
