"""The numbers of the detector of clicks. No real sound was used in its development."""

from contact_rig.units import MILLISECOND

# The sound's power is measured in frames of this length, which have at least this many samples.
# Judgement: an impact's attack lasts about this long, and is dated to one frame.
FRAME_S = 0.001
FRAME_MIN_SAMPLES = 4

# A frame is compared with the mean of this many frames before it.
# Judgement: long enough to average noise, and short enough to follow a motor that speeds up.
BACKGROUND_FRAMES = 30

# A click has this multiple of the background's amplitude.
# Judgement: 12 dB, which steady noise does not reach.
CLICK_RATIO = 4.0

# The background is at least this loud, as a share of full scale.
# Judgement: about three steps of 16-bit sound, so that one step after digital silence is no click.
QUIETEST_SHARE = 1e-4

# After a click, no other is reported for this long.
# Judgement: an impact rings and bounces.
DEAD_TIME_NS = 30 * MILLISECOND

# The greatest strength of a click, in thresholds.
# Judgement: a room has many loud clicks, so one must not make a faint contact look certain.
MAX_STRENGTH = 3
