"""The streaming signal processing that the detectors share.

- `numerics.py`: lengths, means and scatter of a few rows.
- `history.py`: the recent past of a signal, addressed by sample number.
- `intake.py`: from a channel's samples to rows of finite numbers.
- `pairing.py`: each row of a channel, with a companion channel's value at the same time.
- `baseline.py`: what a sensor reads at rest, its noise, and the threshold of contact.
- `dating.py`: when a flank began or ended.
- `onset.py`: the phase without contact, which ends in an onset.
- `release.py`: the phase in contact, which ends in a release.
- `tracker.py`: alternates between the two phases. Every detector but `audio` is built on it.
"""
