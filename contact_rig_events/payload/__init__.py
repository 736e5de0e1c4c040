"""The weight and inertia of the tool on a wrench sensor.

- `motion.py`: the gravity and the acceleration that the sensor undergoes, from the tool's poses.
- `model.py`: the wrench that the tool causes under that motion, refined as the recording goes on.
- `compensation.py`: onsets and releases in the wrench that the model does not explain.
- `fit.py`: the tool's mass, centre of mass and mounting, for `contact-rig calibrate payload`.
"""
