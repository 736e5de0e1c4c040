"""The one verdict on each sample: what is a gap, and what is unusable.

Live frames, ``/diagnostics``, ``inspect``, ``check``, Review and the export all ask here, so what
one of them calls bad, none calls valid. Every verdict is causal, and block size never changes it.

Gaps are found from times alone. A *timeline* here is one series of sample times: that of a
channel's messages, or that of a joint which comes in only some of them.

- ``rhythm``: how a timeline's samples usually follow one another.
- ``gaps``: which intervals of one timeline are gaps.
- ``coverage``: the gaps of a finished channel, and the times at which it has a value.
- ``channel_gaps``: follows all the timelines of a channel, offline or live.
- ``rates``: the rate and the jitter that a timeline achieved.

Unusable samples are found from their values.

- ``placeholders``: zeros that a driver sent in place of a measurement.
- ``jumps``: positions that no real motion could have reached.
- ``unusable``: gives each sample its verdict, with the two above and simpler tests.
"""
