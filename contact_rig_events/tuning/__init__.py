"""Every tuned number of the detectors, their signal models and fusion.

- `signals.py`: what the detectors share: intake, baseline, onset, release and dating.
- `wrench.py`: the wrench detector and its strikes.
- `payload.py`: the model of the tool on a wrench sensor, and its calibration.
- `arm.py`: the joints' activity, and the torque and divergence detectors.
- `taxels.py`: touch and slip on a taxel array.
- `gel.py`: touch and slip on an optical tactile sensor.
- `audio.py`: clicks in a microphone's sound.
- `fusion.py`: the order in which cues are taken, and how they become events.

A name ends in its unit. `_SHARE` and `_RATIO` have none, and `_SIGMAS` is a multiple of the noise.
The comment above each number says what it does, and then where its value comes from:

- "Physics:" or "Mathematics:" it follows from a law or a formula, and is not to be tuned.
- "Fit:" it was set to suit the data that is named, and the history records what that cured.
- "Developed on" some data: the detector was written with that data in view, so the value suits it
  and may not carry over to other sensors. How the value itself was chosen is not on record.
- "Judgement:" it is tied to no particular data. The comment says what the value guards against. It
  has passed the tests and the benchmarks, which does not show that it is the best one.

The data is the simulator, with objects of wood, steel and foam, and three public sets that
docs/concepts/events.md credits: `franka_contacts`, `uskin_slip` and `gelsight_slip`. After
changing a number, run benchmarks/events_real.py and benchmarks/events_simulated.py.
"""

from typing import NamedTuple


class SampledDuration(NamedTuple):
    """A length of time that a detector counts in samples, with ``setup.count(*duration)``.

    Attributes:
        seconds: The length of time.
        min_samples: The fewest samples that the calculation needs, however slow the channel is.
    """

    seconds: float
    min_samples: int = 1
