"""The numbers of touch and slip on an optical tactile sensor.

They rest on one real sensor, the GelSight Mini of `gelsight_slip`, at 25 frames a second. Sizes are
root mean squares of the relative brightness, so 0.01 is 1% of the image's mean.
"""

from contact_rig_events.tuning import SampledDuration

# --- The coarse image ---

# The rows and columns of cells that each frame is reduced to.
# Developed on gelsight_slip. Coarse cells average out noise, and must still resolve an imprint's
# shape.
GRID_CELLS = (18, 24)

# Pillow first shrinks a frame by a whole factor, to no less than this multiple of the grid.
# Judgement: it is much faster than resampling the whole frame, and looks the same.
REDUCING_GAP_RATIO = 3

# How many first frames are skipped.
# Developed on gelsight_slip, whose brightness jumps in the first frames.
STALE_FRAMES = 6

# A frame whose brightest colour has a lower mean than this, in pixel values, is black.
# Judgement: it avoids a division by zero.
BLACK_LEVEL = 1e-6

# A colour is divided by its own mean, but by at least this share of the brightest colour's.
# Judgement: the noise of a colour that is hardly lit must not be amplified.
DIM_COLOUR_SHARE = 0.2

# --- Touch. `SensorTraits` describes each. ---

# The smallest imprint that counts as contact, and the same as a multiple of the noise.
# Developed on gelsight_slip, where key frames add a periodic ripple.
FLOOR_SHARE = 0.017
THRESHOLD_SIGMAS = 2.5

# The gel is at rest again within this share of the floor, or at a level imprint of this size.
# Developed on gelsight_slip. A gel does not return exactly to its first image.
REST_SHARE = 0.8
FRICTION_REMAINDER_SHARE = 1.2 * FLOOR_SHARE

# How long an imprint just at the threshold must last.
# Judgement: the three frames of the shortest onset are already long enough.
DWELL_S = 0.0

# How long a remainder must stay level, and the shortest time without contact.
# Developed on gelsight_slip. A shorter break, of a few frames, must not split a grasp in two.
SETTLE_S = 0.3
MIN_GAP_S = 0.25

# The lowest part of a flank, which is ignored in dating it.
# Judgement: an imprint grows slowly at first, as the gel is soft. The set has no times to fit to.
TOE_SHARE = 0.25

# The fastest that the baseline follows, in thresholds per second.
# Judgement: the lighting drifts, and the gel recovers slowly.
DRIFT_THRESHOLDS_PER_S = 0.5

# The fewest frames for the first baseline.
# Judgement: a camera is slow, and a grasp may come soon after the start.
WARM_UP_FRAMES = 3

# A change unloads the gel if it takes away this share of its own roughness.
# Judgement: an imprint that goes takes away all of it, and one that only moves takes away none.
UNLOADING_ROUGHNESS_SHARE = 0.3

# The decimals of a reading's load.
# Judgement: more would only show the rounding of sums.
READING_DECIMALS = 6

# --- Slip as an imprint that changes ---

# The first reference is taken this long after the onset.
# Developed on gelsight_slip. The imprint changes while the fingers close.
SEATING_S = 0.4

# The imprint is the median of the frames of this time.
# Developed on gelsight_slip, whose objects are shaken. It also removes a torn frame.
MEDIAN_WINDOW = SampledDuration(0.16, min_samples=3)

# The imprint's change is measured over this time, and a slip ends after as long without one.
# Developed on gelsight_slip. A slow slide changes too little from one frame to the next.
CHANGE_WINDOW = SampledDuration(0.4, min_samples=4)

# The imprint at the start of that time is the median of this many frames.
# Mathematics: the fewest whose median removes one torn frame.
CHANGE_START_FRAMES = 3

# A slip turns the imprint, as a vector, by an angle with this sine: 45 degrees.
# Developed on gelsight_slip, where 12 of 12 trials with a slip show one, and 3 of 8 without.
SLIP_SINE = 0.7

# The standard deviation of the blur under which it must have turned too.
# Developed on gelsight_slip. It hides markers that only shear.
BLUR_CELLS = 1.5

# The reference is renewed if the imprint becomes this many times weaker.
# Judgement: an opening grip changes the imprint's shape, and is no slip.
GRIP_CHANGE_RATIO = 2.0

# A slip is dated to when the turn last was under this share of its limit, but at most this many
# change windows back.
# Judgement: a stuck imprint also turns a little, and creep before the slip is not part of it.
TURN_START_SHARE = 0.5
MAX_BACKDATING_WINDOWS = 2

# The slip goes on while the imprint changes by this share of itself in a change window.
# Judgement: a third of what starts a slip, for hysteresis.
SLIDING_CHANGE_SHARE = SLIP_SINE / 3

# --- Slip as an object that falls out between two frames ---

# The imprint must go from over the first share of its reference to under the second in two frames.
# Developed on gelsight_slip. An opening grip takes longer.
FALL_BEFORE_SHARE = 0.85
FALL_AFTER_SHARE = 0.35

# The strength of such a slip, where 1 is that of any other at its threshold.
# Judgement: a gel alone cannot tell a fall from a quick opening.
FALL_STRENGTH = 0.5

# The hold must have lasted for a change window, and this many frames more.
# Judgement: the four frames of the fall, and as many to show how the imprint usually changes.
FALL_MIN_HOLD_FRAMES = 8

# The usual change is this percentile of the changes over so many change windows, and at least this
# share of the threshold.
# Judgement: shaking is usual and a brief jolt is not, while a very still hold makes nothing a jolt.
USUAL_CHANGE_PERCENTILE = 80
USUAL_CHANGE_WINDOWS = 10
MIN_USUAL_CHANGE_SHARE = 0.25

# The object was set down, and did not fall, if a change of this multiple of the usual one lasted,
# within this many change windows before the imprint went.
# Developed on gelsight_slip. A landing shifts the imprint, and the grip opens within a second of
# it.
SET_DOWN_CHANGE_RATIO = 1.4
SET_DOWN_WINDOWS = 2.5

# A change that is going on when the imprint goes need only have lasted this many frames.
# Judgement: one frame may be torn.
SET_DOWN_LAST_FRAMES = 2
