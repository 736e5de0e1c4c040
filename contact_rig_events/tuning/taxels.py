"""The numbers of touch and slip on a taxel array.

A pad's unit is unknown, so these are shares, ratios and multiples of its noise. Slip at the
friction limit needs a baseline, which no trial of `uskin_slip` has, so it was developed on the
simulator alone.
"""

from contact_rig_events.tuning import SampledDuration

# --- Touch. `SensorTraits` describes each of the first five. ---

# How long a departure just at the threshold must last.
# Judgement: shorter than for a wrench, as a pad feels little of the arm's vibration.
DWELL_S = 0.008

# How much of a contact's peak may remain after it.
# Judgement: a skin recovers slowly, but a grip that eases to a fifth still holds.
REMAINDER_SHARE = 0.1

# How long such a remainder must stay level, and by how much of the peak it may change meanwhile.
# Judgement: stricter than for a wrench, so that a slowly easing grip is no release.
SETTLE_S = 0.25
CREEP_SHARE = 0.002

# The fastest that the baseline follows, in thresholds per second.
# Judgement: a skin creeps for seconds after a load, and its threshold is small.
DRIFT_THRESHOLDS_PER_S = 1.0

# A pad is being unloaded if its net fall is this share of the sum of all its taxels' changes.
# Developed on uskin_slip. A load that only shifts raises some taxels as it lowers others.
UNLOADING_SHARE = 0.7

# The decimals of a reading's load and centre.
# Judgement: more would only show the rounding of sums, which varies with the block size.
READING_DECIMALS = 6

# --- Quantisation, whose noise a still pad may not show ---

# The noise of rounding, in steps.
# Mathematics: about 1 / sqrt(12), the standard deviation of an error that is uniform over a step.
ROUNDING_NOISE_STEPS = 0.3

# A reading needs this many distinct values to show a step other than one count.
# Judgement: the gaps between fewer may be multiples of one step by chance.
STEP_MIN_VALUES = 6

# The step is sought among the smallest gap divided by 1 up to this number.
# Judgement: with more divisors, one of them would fit by chance.
STEP_MAX_DIVISOR = 16

# A gap is a multiple of the step if it is within this share of a step of one.
# Judgement: it allows for the rounding of float32.
STEP_TOLERANCE_SHARE = 0.01

# The noise of a pad in counts that rests at exactly zero, if it has at least this many values.
# Judgement: at five times this, two counts on one taxel are no contact. A smaller pad may be a
# switch, for which one count is all that there is.
FLICKER_COUNTS = 0.6
FLICKER_MIN_VALUES = 9

# --- Slip at the friction limit, on a pad that senses shear ---

# Nothing slides at a lower ratio of shear to normal force than this.
# Judgement: no usual pair of materials has a lower coefficient of friction.
MIN_FRICTION_RATIO = 0.2

# A break or a vibration of the shear is a slip only above this ratio.
# Developed on the simulator. Below it, they are more often a change of the load.
HIGH_FRICTION_RATIO = 0.35

# The shear is averaged over each of these times, to find its fall.
# Developed on the simulator. The shortest finds a sharp slip soon, and the longest a faint one at
# all.
FALL_WINDOWS = (
    SampledDuration(0.0075, min_samples=3),
    SampledDuration(0.0175, min_samples=3),
    SampledDuration(0.04, min_samples=3),
)

# The fall is measured from the mean over a plateau of this length before it.
# Developed on the simulator. The plateau's two halves also show the trend of both forces.
PLATEAU = SampledDuration(0.08, min_samples=6)

# The noise is measured over this many plateaus.
# Judgement: a longer time gives a steadier estimate, but makes a new grasp wait for it.
NOISE_PLATEAUS = 2

# A fall or a vibration must be this large.
# Developed on the simulator. Less finds a faint slip sooner, and takes noise for one more often.
FRICTION_SIGMAS = 4.0

# The noise is at least this share of the shear, and a tiny force is added to each divisor.
# Judgement: they keep the ratios of a noiseless or an unloaded pad finite.
MIN_SHEAR_NOISE_SHARE = 1e-4
TINY_FORCE = 1e-12

# The shear on the plateau must be this large.
# Judgement: the ratio of a smaller one is noise.
MIN_SHEAR_SIGMAS = 5

# A grip that fades faster than this is being opened, which is a release and no slip.
# Developed on the simulator. Shear falls with the grip in both cases, so only the speed tells them
# apart.
OPENING_RATE_PER_S = 10.0

# The grip is easing if the plateau's later half has under this share of the earlier half's normal
# force. The shear follows it if it falls by this share.
# Developed on the simulator. Smaller changes are a steady grip's noise and sway.
EASING_GRIP_SHARE = 0.96
FOLLOWING_FALL_SHARE = 0.025

# The shear is rising if the plateau's later half has this multiple of the earlier half's.
# Developed on the simulator. A steady shear that falls under a steady grip is only a lighter load.
RISING_SHEAR_RATIO = 1.03

# It breaks off if it then falls by this share and by this many thresholds, yet keeps this share.
# Developed on the simulator. Kinetic friction is only a little under static; a deeper fall is an
# unloading.
BREAK_FALL_SHARE = 0.08
BREAK_MIN_STRENGTH = 2
BREAK_KEPT_SHARE = 0.5

# A vibration must also be this share of the shear.
# Developed on the simulator. It keeps a quiet sensor from taking every tremor for a texture.
VIBRATION_SHARE = 0.03

# Each of this many parts of its window must have this multiple of the noise's power.
# Judgement: a single jolt is no vibration.
VIBRATION_PARTS = 3
VIBRATION_POWER_RATIO = 4

# A slip has the evidence ``easing`` if the normal force is under this share of what it was.
# Judgement: fusion takes such a slip after a set-down for letting go, so the fall must be clear.
EASING_EVIDENCE_SHARE = 0.9

# The object is caught once a tightening grip takes the ratio under this share of that at the slip.
# Judgement: well under the limit, so that the stutter of a slip does not end it.
CAUGHT_SHARE = 0.6

# The slip goes on while the forces change by this share of the normal force, or while the shear
# vibrates by this share of itself.
# Judgement: above what a held object's forces do at rest.
SLIDING_CHANGE_SHARE = 0.05
SLIDING_VIBRATION_SHARE = 0.02

# It has ended once neither has happened for this long.
# Judgement: longer than the pauses of stick-slip motion.
CALM = SampledDuration(0.4)

# --- Slip as a pressure pattern that moves ---

# How often the pattern is compared with its reference, and over what time it is averaged for that.
# Judgement: a pattern takes tenths of a second to move, and averaging lowers the noise.
PATTERN_HOP = SampledDuration(0.05)
PATTERN_WINDOW = SampledDuration(0.025, min_samples=3)

# The first reference is taken this many hops after the onset.
# Judgement: the pattern changes while the fingers close.
SEATING_HOPS = 4

# A slip is a move of this share of the pattern, and of at least this much noise.
# Developed on the simulator and uskin_slip. A stuck pattern also changes a little as its load
# shifts.
MOVED_PATTERN_SHARE = 0.25
MOVED_PATTERN_SIGMAS = 2

# With no baseline, the move must exceed this multiple of the largest change of shear.
# Developed on uskin_slip. Shear strains the skin of a stuck contact too.
MOVED_PER_SHEAR_RATIO = 1.5

# It must then also be this large, on a pad with shear and on one without.
# Judgement: without shear, the noise is the only scale that there is.
NO_BASELINE_SIGMAS = 3
NO_BASELINE_NO_SHEAR_SIGMAS = 10

# The move must exceed its limit in this many hops running.
# Judgement: one corrupt sample spoils a single hop.
MOVED_HOPS = 2

# A change that is this many times under the limit counts as no move at all.
# Judgement: it saves the work of removing the tilt, for nearly every hop of a steady grasp.
NEGLIGIBLE_CHANGE_RATIO = 20

# A slip is dated to when the move last was under this share of what it became.
# Judgement: near the start of the move, and still above the noise.
MOVE_START_SHARE = 0.15

# The reference is renewed if the load changes by this factor, either way.
# Judgement: a much firmer or lighter grip changes the pattern's shape, and not only its scale.
GRIP_CHANGE_RATIO = 1.5

# It is also renewed, and any slip ends, if over this many hops the pattern changes by under this
# share of the limit.
# Judgement: creep must not add up to a slip.
CALM_HOPS = 6
CALM_SHARE = 0.125

# How many hops are kept for dating a slip.
# Judgement: five seconds, which bounds the memory.
KEPT_HOPS = 100

# A direction of tilt counts if its singular value is this share of the largest.
# Judgement: a pad of one row can tilt in one direction only, and the other is rounding.
TILT_SINGULAR_SHARE = 1e-6

# --- Slip that is seen at the release of a pad that started in contact ---

# How far before the release's detection the object's way off the pad is examined.
# Developed on uskin_slip, which has one drop. It is half a second, plus the stillness that a
# release needs.
SLIDE_OFF_LOOK_BACK = SampledDuration(0.7, min_samples=12)

# The pattern at the start of that time is averaged over this long.
# Judgement: as long as one hop above.
SLIDE_OFF_REFERENCE = SampledDuration(0.05, min_samples=3)
