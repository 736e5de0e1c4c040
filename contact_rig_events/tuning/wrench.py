"""The numbers of the wrench detector and its strikes.

Its onsets and releases use the default traits in `signals.py`, and its model of the tool is tuned
in `payload.py`. The *floor* is the rig file's ``min_force_n``, divided by its ``sensitivity``.
"""

from contact_rig.units import MILLISECOND
from contact_rig_events.tuning import SampledDuration

# --- Waiting ---

# With poses or joints, the compensated wrench runs this far behind the raw one.
# Judgement: an acceleration needs the two poses after it, which take 67 ms at 30 Hz.
COMPANION_WAIT_S = 0.07

# The joints' activity is applied to the wrench this much earlier than it is measured.
# Judgement: the tool's inertia is felt before the joints have gathered speed.
ACTIVITY_LEAD_NS = 45 * MILLISECOND

# Without a pose, a soft strike and its lift are held back for this long.
# Judgement: a set-down then looks like letting go, and the fingers need this long to tell of that.
UNPOSED_STRIKE_WAIT_NS = 120 * MILLISECOND

# A held-back cue that lies this far ahead of the samples is from before a clock jump.
# Judgement: well above the waits above.
MAX_CUE_WAIT_NS = 500 * MILLISECOND

# The companion's blocks are processed when the wrench needs them, or once there are this many.
# Judgement: it bounds the memory while the wrench is silent.
MAX_COMPANION_BLOCKS = 100

# --- Saturation ---

# How many times of saturated samples are kept until their contact's release.
# Judgement: it bounds the memory of a sensor that stays at its limit.
MAX_SATURATED_SAMPLES = 100_000

# --- Kinks: sudden bends in the raw force ---

# The force is extrapolated along a line through two segments of this length. A third segment
# before them adds to the estimate of the noise.
# Developed on the simulator. The force of an arm's own motion is straight over so short a time.
KINK_SEGMENT = SampledDuration(0.012, min_samples=3)

# The line ends this long before the newest sample.
# Developed on the simulator. An impact rises within this time, so it does not bend the line itself.
KINK_LEAD = SampledDuration(0.010, min_samples=4)

# The mean of this many newest samples is compared with the line.
# Judgement: electrical spikes last one or two samples.
KINK_SAMPLES = 3

# A kink must leave the line by this much noise, and by this share of the floor.
# Developed on the simulator's set-downs. The share is under 1 because a kink is only the start of a
# load.
KINK_SIGMAS = 4.0
KINK_FLOOR_SHARE = 0.5

# Each of the newest samples must show this share of the kink.
# Judgement: otherwise one spike has made their mean.
KINK_EACH_SAMPLE_SHARE = 0.4

# The force itself must have moved by this share of the kink.
# Judgement: a ramp that levels off also leaves its line, and is no impact.
KINK_MOVED_SHARE = 0.5

# A kink's window may last this multiple of what its samples should.
# Judgement: a longer one has a dropout, across which a smooth force looks bent.
KINK_MAX_SPAN_RATIO = 1.5

# The lowest part of a kink's flank, which is ignored in dating it.
# Judgement: the sensor's filter rounds it.
KINK_TOE_SHARE = 0.1

# How much of the raw force is kept.
# Judgement: far more than a kink's window, so that the buffer is seldom copied.
KINK_HISTORY = SampledDuration(2.0, min_samples=60)

# How many candidate kinks are examined at once. It changes no result.
# Judgement: it bounds the memory that a long, noisy block takes.
KINK_BATCH_SIZE = 2048

# --- Strikes: kinks that are impacts ---

# The load and the motion before a kink are averaged over this time, and end at least this long
# before the kink.
# Judgement: short enough to be current, and clear of the impact's own rise.
STRIKE_CONTEXT = SampledDuration(0.02, min_samples=2)
STRIKE_CONTEXT_LEAD = SampledDuration(0.012, min_samples=4)

# A hard strike, which needs no other evidence, exceeds this many floors: 2 N by default. It also
# exceeds the tool's mass times this acceleration.
# Judgement: more than an arm's acceleration changes within a kink's 10 ms.
HARD_STRIKE_FLOORS = 4
HARD_STRIKE_M_S2 = 2.0

# A kink that leaves the raw force under this share of its own size is a tare.
# Judgement: an impact hardly ever cancels the sensor's whole reading.
TARE_REMAINDER_SHARE = 0.125

# A landing exceeds this share of the carried load, and the tool's mass times this acceleration.
# Developed on the simulator. The latter is what an arm's acceleration changes by as a move begins.
LANDING_LOAD_SHARE = 0.2
LANDING_M_S2 = 0.3

# With a pose, the tool must be travelling at least this fast.
# Developed on the simulator's set-downs. A jolt of a tool that stands still is no landing.
LANDING_SPEED_M_S = 0.003

# With a pose, a landing's cosine to the direction of travel is under the first number, and its
# cosine to the tool's weight is under the second.
# Judgement: a surface pushes back, with friction to the side. A jolt downwards is a pick-up.
LANDING_TRAVEL_COSINE = -0.3
LANDING_WEIGHT_COSINE = 0.5

# Without a pose, a landing's cosine to the carried load is under this.
# Judgement: a support takes weight off, so it acts within 45 degrees of the opposite direction.
LANDING_LOAD_COSINE = -0.7

# After a strike, kinks are ignored for this long.
# Judgement: the object bounces, and the tool rings.
STRIKE_DEAD_TIME = SampledDuration(0.2)

# --- Lifts: the end of a strike's contact ---

# How often the support's force is tested.
# Developed on the simulator. A shorter time finds the lift sooner, and costs more.
LIFT_HOP = SampledDuration(0.04)

# The support has let go once, for the rig's ``min_gap_ms``, its force stays under the first share
# of its peak and averages under the second.
# Developed on the simulator. They leave room for an object that swings after it is lifted.
LIFT_MAX_SHARE = 0.5
LIFT_MEAN_SHARE = 0.1

# A lift is dated by the chord between these shares of the support's falling force.
# Fit: the simulator's soft objects, on which a tangent ended in the overshoot, up to 5 ms early.
LIFT_CHORD_HIGH_SHARE = 0.4
LIFT_CHORD_LOW_SHARE = 0.08

# That chord is followed on by at most this multiple of its own duration.
# Judgement: a nearly level chord would meet zero anywhere.
LIFT_MAX_EXTRAPOLATION_RATIO = 1.0
