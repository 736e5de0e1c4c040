"""The numbers that the detectors share: intake, pairing, baseline, onset, release and dating.

A *tick* is the interval at which the baseline and the noise are updated. The *noise* of a vector
signal is the root mean square length of its scatter. A *departure* is a sample less the baseline.
"""

from contact_rig.units import MILLISECOND
from contact_rig_events.tuning import SampledDuration

# --- Intake and pairing ---

# A value of this size or more, in any unit, is treated as missing.
# Judgement: no sensor reads it, and the square of a much larger one would overflow.
ABSURD_VALUE = 1e12

# A wrench row with this many of its six axes not exactly zero shows that the sensor has noise.
# Judgement: noise reaches every axis, but one may be dead or round to zero.
NOISY_WRENCH_AXES = 5

# After leading zeros, this many wrench rows tell a noisy sensor from a noiseless one under load.
# Judgement: twice the number of axes, and a delay of only 12 ms at 1 kHz.
WRENCH_PROBE_SAMPLES = 12

# Those rows keep one direction if their second singular value is under this share of the first.
# Judgement: above the rounding of float32, and far below any sensor's noise.
NOISELESS_SINGULAR_SHARE = 1e-6

# How many leading rows of zeros are kept until it is known whether they are readings.
# Judgement: enough for a first baseline, and a bound on memory if no other row ever comes.
MAX_LEADING_ZERO_SAMPLES = 1000

# A companion channel is held, and not interpolated, across a pause longer than this.
# Judgement: an arm can change its motion altogether in that time.
MAX_INTERPOLATED_GAP_NS = 200 * MILLISECOND

# A companion's rows are kept for this multiple of the time that a channel is waited for.
# Judgement: the detector's own channel may be late by that time, and the rest is a margin.
COMPANION_KEPT_RATIO = 2

# --- The traits of a sensor whose detector gives no others. `SensorTraits` describes each. ---

# The threshold, where that is above the sensor's floor.
# Judgement: Gaussian noise exceeds it less than once in a million samples.
THRESHOLD_SIGMAS = 5.0

# How long a departure just at the threshold must last.
# Judgement: longer than a spike, or than half a cycle of vibration above 13 Hz.
DWELL_S = 0.04

# How much of a contact's peak may remain after it.
# Judgement: it allows for a wrench that stays offset, such as 3 N after a load of 30 N.
REMAINDER_SHARE = 0.2

# How long such a remainder must stay level.
# Judgement: longer than the shortest gap, so that the tail of a fall is not taken for one.
SETTLE_S = 0.12

# By how much of the peak a level remainder may still change in that time.
# Judgement: it passes a sensor's slow recovery, and not a load that is still being taken off.
CREEP_SHARE = 0.015

# The lowest part of a flank, which is ignored in dating it.
# Judgement: filters and soft skins round it, so that its tangent would point too early.
TOE_SHARE = 0.1

# The fastest that the baseline follows, in thresholds per second.
# Judgement: faster than thermal drift, and too slow to absorb a gentle push.
DRIFT_THRESHOLDS_PER_S = 0.2

# The fewest samples for the first baseline.
# Judgement: a line through fewer leaves too little to measure the noise by.
WARM_UP_SAMPLES = 8

# The signal is at rest again within this share of the floor.
# Judgement: hysteresis, so that a load near the floor does not give a stream of events.
REST_SHARE = 0.6

# --- Baseline and noise ---

# The length of a tick. The first baseline is taken from one tick too.
# Judgement: quick enough to follow drift, and long enough to test whole blocks at once.
TICK = SampledDuration(0.1, min_samples=2)

# How much of the signal is kept.
# Mathematics: it must exceed ONSET_SEARCH and RELEASE_SEARCH, the furthest looks back.
HISTORY = SampledDuration(1.5, min_samples=40)

# A first sample is left out if it is this many median distances from the others' median.
# Judgement: beyond noise, so it is a stale sample or part of an early contact.
STRAY_SAMPLE_RATIO = 6.0

# The least noise, as a share of one plus the baseline's length.
# Judgement: it keeps the threshold of a noiseless signal above the rounding of float64.
MIN_NOISE_SHARE = 1e-9

# From the median distance of samples to their noise.
# Mathematics: about 1.48 for Gaussian noise on one axis. On more axes it gives an upper bound.
NOISE_PER_MEDIAN_DISTANCE = 1.5

# A scatter above this multiple of the known noise is measured again, by the median.
# Judgement: one spike or torn frame must not raise the threshold.
SUSPECT_NOISE_RATIO = 1.5

# A scatter above this multiple of the known noise replaces it at once.
# Judgement: a machine that starts to vibrate must not give events while the estimate catches up.
NOISE_JUMP_RATIO = 2

# A scatter this many times below the known noise is followed with this gain per tick.
# Judgement: sensitivity returns within a second of the vibration's end.
NOISE_DROP_RATIO = 3
NOISE_DROP_GAIN = 0.3

# Otherwise the noise follows the scatter with this gain per tick.
# Judgement: an average over two seconds keeps the threshold steady.
NOISE_GAIN = 0.05

# The noise is measured over this many ticks, and over at least this many samples if it can be.
# Judgement: one tick of a slow sensor has too few samples.
NOISE_WINDOW_TICKS = 2
NOISE_WINDOW_SAMPLES = 8

# It is not measured while fewer samples than this have been free of contact.
# Judgement: a line through fewer leaves too little scatter to go by.
NOISE_MIN_SAMPLES = 6

# The baseline follows the signal with this gain per tick, within the sensor's limit on drift.
# Judgement: an average over one second.
BASELINE_GAIN = 0.1

# For this many ticks after a release, it follows with this gain instead.
# Judgement: a sensor creeps fastest just after its load has gone.
RECOVERY_TICKS = 3
RECOVERY_GAIN = 0.7

# After a release, the threshold is raised by this share of the contact's peak. Each tick leaves
# this share of that margin.
# Judgement: ringing and creep grow with the load, and are no new contact. They fade in a second.
AFTERMATH_SHARE = 0.04
AFTERMATH_DECAY_SHARE = 0.75

# For a sensor with no floor, this share of the last peak stays on the threshold.
# Judgement: where the unit is unknown, the last contact is the only measure of a real load.
LASTING_AFTERMATH_SHARE = 0.01

# The mean of several samples is at rest within this distance of the baseline.
# Judgement: well under the threshold, for hysteresis, and well over the noise of a mean.
REST_SIGMAS = 1.5

# A recording that is said to start in contact does so if it starts this many thresholds from the
# sensor's assumed zero.
# Judgement: that zero is only assumed, so a small offset is more likely a bias than a load.
INITIAL_LOAD_THRESHOLDS = 3

# --- Onset ---

# The shortest run of samples beyond the threshold that can be an onset, however large it is.
# Judgement: electrical spikes last one or two samples.
SHORTEST_ONSET = SampledDuration(0.004, min_samples=3)

# At most this many ticks of a run are used to judge it, and to date it.
# Judgement: it bounds the work, and later samples say nothing about the run's start.
JUDGED_RUN_TICKS = 3

# A run points one way if the mean of its unit vectors is at least this long.
# Judgement: that is a spread of about 30 degrees. A push keeps its direction; vibration does not.
ALIGNED_RUN_LENGTH = 0.85

# If that mean is shorter than this, the run is noise that has grown, and raises the threshold.
# Judgement: well under the limit for an onset, so that a contact which turns teaches nothing.
SCATTERED_RUN_LENGTH = 0.6

# After a tare or a creep back, the mean of this many latest samples is the new baseline.
# Mathematics: all but the first of the shortest run, which may still lie on the step.
RESET_SAMPLES = 2

# A step is a tare if the raw reading lands within this much noise of zero, and within this share
# of the threshold. The tolerance is added to that, in the signal's unit.
# Judgement: a re-zeroed sensor reads only its noise, and a noiseless one only its rounding.
TARE_SIGMAS = 3
TARE_THRESHOLD_SHARE = 0.5
TARE_TOLERANCE = 1e-6

# A taxel has moved alone if the pad has this many, and no other has this share of its energy.
# Judgement: on a pad of 3 x 3 or finer, a real touch also reaches a neighbour.
LONE_TAXEL_MIN_TAXELS = 9
LONE_TAXEL_ENERGY_SHARE = 0.01

# How long a taxel that moves alone must stay moved.
# Judgement: a corrupt reading lasts a few samples.
LONE_TAXEL_TICKS = 1.2

# How much of the signal before a run gives the resting level, when the onset is dated.
# Judgement: most of it must lie before the flank, as its median is taken.
ONSET_LOOK_BACK = SampledDuration(0.3, min_samples=6)

# That look back may reach this many samples into the time before the last release was detected.
# Judgement: a contact that follows at once still needs some samples at rest.
ONSET_OVERLAP_SAMPLES = 2

# How far back the start of an onset is sought. A slower push is dated late.
# Judgement: it covers a slow push by hand, and bounds the memory and the work.
ONSET_SEARCH = SampledDuration(1.4, min_samples=30)

# --- Release ---

# The fewest samples at rest that make a release, also at the very end of the data.
# Judgement: a vibrating contact passes through the baseline for a sample or two.
MIN_GAP_SAMPLES = 3

# The fewest samples over which a remainder is judged to be level.
# Judgement: each half of them needs three, for a mean.
MIN_SETTLE_SAMPLES = 6

# While the signal is low, the tests for a release are repeated this often.
# Judgement: testing every sample of a fast sensor would cost much, and gain under 10 ms.
RELEASE_HOP = SampledDuration(0.01)

# What friction leaves after a contact counts as a remainder only up to this share of the peak.
# Judgement: a weak contact must still be seen to fall before it is released.
MAX_FRICTION_REMAINDER_SHARE = 0.7

# The share of the peak that may remain where the baseline was assumed, and never seen.
# Judgement: the sensor's unknown bias adds to the remainder.
ASSUMED_BASELINE_REMAINDER_SHARE = 0.35

# A sensor was tared in contact if for a whole tick its raw reading is within this much noise of
# zero, while its distance from the baseline is this many times larger.
# Judgement: noise stays under it for a tick, and a sensor that rests near zero is not mistaken.
TARE_IN_CONTACT_SIGMAS = 4
TARE_IN_CONTACT_RATIO = 2

# This share of what motion may explain is added to the distance that counts as rest.
# Judgement: half, for the same hysteresis as a still sensor has.
REST_ALLOWANCE_SHARE = 0.5

# The first of this many parts of a gap must also be at rest, within this multiple of that distance.
# Judgement: the gap must not begin on the falling flank. A shorter mean is noisier.
GAP_PARTS = 4
GAP_START_REST_RATIO = 1.5

# A remainder may also change by this share of itself, or by this much noise of a mean.
# Judgement: creep grows with the remainder, and noise alone must not prevent a release.
REMAINDER_CREEP_SHARE = 0.05
REMAINDER_CREEP_SIGMAS = 2

# A remainder may scatter by this share of the peak, or by this much noise.
# Judgement: more is a contact that vibrates.
REMAINDER_SCATTER_SHARE = 0.05
REMAINDER_SCATTER_SIGMAS = 2

# The level after a release is the mean of the later half of the quiet samples, and of this many.
# Judgement: a single sample would put all of its noise into the baseline.
REST_LEVEL_MIN_SAMPLES = 2

# How far back the falling flank of a release is sought.
# Judgement: it covers a slow release and the wait for a remainder, and bounds the work.
RELEASE_SEARCH = SampledDuration(1.2, min_samples=30)

# That search may reach this many samples into the time before the onset was detected.
# Mathematics: the fewest samples of an onset, which may be all there is of a short tap.
RELEASE_OVERLAP_SAMPLES = SHORTEST_ONSET.min_samples

# A flank stands clear of the resting level by this share of the allowed remainder.
# Judgement: smaller wiggles after a large load are ringing, and are not the release.
FLANK_CLEARANCE_SHARE = 0.2

# A flank falls by this share of its height, from this long before a sample to as long after.
# Judgement: a slower fall is the creep that follows a release.
ABRUPT_FALL_SHARE = 0.5
ABRUPT_FALL = SampledDuration(0.03)

# How far before its last clear sample the top of a flank is sought.
# Judgement: the load before that says nothing about the slope at the end.
FLANK = SampledDuration(0.15, min_samples=2)

# The noise after a flank is measured on the later half of the samples, and on at least this many.
# Mathematics: a standard deviation needs two.
FLANK_NOISE_MIN_SAMPLES = 2

# A slow release is fitted from where it falls through this many thresholds, or through this share
# of its largest value if that is lower.
# Judgement: low enough to be straight, and high enough to stand out of the noise.
SLOW_RELEASE_THRESHOLDS = 2
SLOW_RELEASE_TOP_SHARE = 0.7

# If it has not fallen to this share of that level since, it is creep after a quicker fall.
# Judgement: a creeping remainder must not delay the release's time.
SLOW_RELEASE_FALL_SHARE = 0.5

# --- Release of a pad that starts in contact, and so has no baseline ---

# The change from the first reading must be this large.
# Judgement: twice the usual threshold, because a held load shifts without being released.
UNLOADING_SIGMAS = 10.0

# The pad must then be still for this long, and is tested this many times in that time.
# Judgement: an object that is still held does not leave the pad so quiet for so long.
UNLOADED_STILL = SampledDuration(0.2, min_samples=6)
UNLOADED_TESTS_PER_STILL = 4

# At the end of the data, a time this many times shorter will do, with at least this many samples.
# Judgement: a trial is often cut just after the drop.
FINAL_STILL_RATIO = 3
FINAL_STILL_MIN_SAMPLES = 4

# Still means that creep and scatter are under this share of the change.
# Developed on uskin_slip, whose trials all start in a grasp.
UNLOADED_STILL_SHARE = 0.02

# Scatter within the known noise also passes, but only up to this share of the change.
# Judgement: noise that was measured under load includes the shaking of what is held, so an easing
# grip would pass for a release.
UNLOADED_NOISY_SHARE = 0.04

# After that release, the noise is taken to be at least this share of the noise under load.
# Judgement: the new estimate rests on few samples.
UNLOADED_NOISE_SHARE = 0.25

# --- Dating a flank by its tangent ---

# The top of a flank is the largest of its last so many samples.
# Mathematics: as many as the shortest onset has.
FLANK_TOP_SAMPLES = SHORTEST_ONSET.min_samples

# A sample within this much noise of zero is not yet on the flank.
# Judgement: the usual bound of noise.
FLANK_NOISE_SIGMAS = 3

# The tangent starts no higher than this share of the top, however noisy the signal is.
# Judgement: the rest of the flank is needed for the slope.
FLANK_MAX_START_SHARE = 0.5

# The slope is measured up to a sample that is higher by this much noise, and by this factor.
# Judgement: over a smaller rise, noise would decide the slope.
SLOPE_RISE_SIGMAS = 6
SLOPE_RISE_RATIO = 1.5

# The tangent is followed back by at most this multiple of the time that gave its slope.
# Judgement: a nearly level tangent would meet zero anywhere.
MAX_EXTRAPOLATION_RATIO = 4.0

# Where between two samples a step is dated, if no slope tells.
# Mathematics: the middle has the least expected error.
STEP_POSITION_SHARE = 0.5

# Interpolated times are rounded to this.
# Judgement: it hides the last bits of a sum, which vary with the block size, and no real timing.
TIME_RESOLUTION_NS = 1000

# --- Dating a slow, straight flank by least squares ---

# The shortest flank that is fitted.
# Judgement: a quicker one is dated well by its tangent.
SHORTEST_RAMP = SampledDuration(0.04, min_samples=5)

# A flank is straight if the fit leaves at most this multiple of the white noise, plus this share
# of the flank's height.
# Judgement: the fit dates a curved flank wrongly. The share admits a signal with no noise.
RAMP_RESIDUAL_RATIO = 1.15
RAMP_RESIDUAL_SHARE = 0.005

# The fitted ramp must stand this far out of what the fit leaves.
# Judgement: the best of a thousand possible feet always explains some noise.
RAMP_SIGMAS = 10.0

# The variance of the second difference of white noise, in units of that noise's variance.
# Mathematics: the sum of the squares of the weights 1, -2 and 1.
SECOND_DIFFERENCE_VARIANCE = 6
