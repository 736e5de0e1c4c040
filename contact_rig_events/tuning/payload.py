"""The numbers of the model of a tool on a wrench sensor, and of its calibration."""

import math

from contact_rig.units import MILLISECOND
from contact_rig_events.tuning import SampledDuration

# --- The tool's motion, from its poses ---

# At most one pose is used in each interval of this length.
# Judgement: over shorter steps, a second difference is mostly the poses' noise.
POSE_BIN_NS = 8 * MILLISECOND

# A step between two poses is taken to last at least this long.
# Judgement: two poses may lie just either side of an interval's edge.
MIN_POSE_STEP_S = 1e-3

# Five poses that span this long or more give no acceleration.
# Judgement: the poses have stalled, and the motion between them is unknown.
MAX_POSE_SPAN_S = 0.5

# The wrench and the poses may be misaligned by this much.
# Judgement: it allows for a latency that was calibrated roughly, or not at all.
MISALIGNMENT_S = 0.008

# This share of the acceleration may act on the sensor in a way that the model leaves out.
# Judgement: the model is a rigid point mass, with no moment of inertia and no flex.
UNMODELLED_SHARE = 0.1

# This share of the difference between a narrow and a wide estimate of the acceleration may be
# the wide one's error.
# Judgement: twice the step leaves a quarter of the noise in a second difference.
POSE_ROUGHNESS_SHARE = 0.25

# --- The model, which a Kalman filter refines ---

# Torques are divided by this length, so that they count as forces in one threshold.
# Judgement: about the length of a gripper with what it holds.
LEVER_M = 0.25

# The standard deviation of the mass of a tool that the rig file does not declare.
# Judgement: a usual gripper and camera weigh less.
UNKNOWN_MASS_KG = 2.0

# That of a declared mass is this share of it, plus this mass.
# Judgement: a declared payload leaves out cables and small errors of mounting.
DECLARED_MASS_SHARE = 0.03
DECLARED_MASS_KG = 0.01

# The standard deviation of one tick's mean wrench about the model.
# Judgement: above the noise of a usual sensor, because drift and cables add to it.
MODEL_NOISE_N = 0.1

# By how much each of the model's weights may wander in one tick.
# Judgement: enough for the filter never to stop learning.
MODEL_WANDER_KG = 1e-4

# The threshold is raised by this many standard deviations of the model's prediction.
# Judgement: the usual bound of an error.
PREDICTION_SIGMAS = 3

# A tick whose error exceeds this many standard deviations teaches the model nothing.
# Judgement: it is probably a contact that has not been detected.
OUTLIER_SIGMAS = 4

# In weighing a tick by its doubtful acceleration, the tool is taken to have at least this mass.
# Judgement: a model that starts from no mass must not trust ticks of brisk motion.
MIN_LEARNING_MASS_KG = 0.5

# --- Compensating the wrench ---

# The most that an arm's unknown motion is taken to accelerate the tool.
# Judgement: half of gravity covers a brisk move, and a moderate tilt.
UNKNOWN_ACCELERATION_M_S2 = 5.0

# With joints and no pose, the tool is taken to have at least this mass.
# Judgement: a usual gripper.
USUAL_MASS_KG = 1.0

# If the poses stop while the tool moves faster than this, its motion is unknown from then on.
# Judgement: a slower tool was standing still, and probably goes on doing so.
MOVING_M_S = 0.005

# The model learns from a tick once this many ticks in a row have been free of contact.
# Mathematics: that tick, and one on each side of it.
FREE_TICKS_TO_LEARN = 3

# How much of the load and the motion is kept.
# Judgement: a lift looks back over twice the rig's ``min_gap_ms``, which may be a second.
HISTORY = SampledDuration(2.0, min_samples=40)

# --- `contact-rig calibrate payload` ---

# The fewest wrench samples with a pose that are fitted.
# Judgement: several for each of the 13 unknowns. Fewer point to channels on different clocks.
FIT_MIN_SAMPLES = 50

# A longer recording is thinned to about this many.
# Judgement: more take time, and add no precision.
FIT_MAX_SAMPLES = 50_000

# Gravity in the sensor's frame must have this standard deviation in two directions.
# Judgement: tilts of a few degrees. With less, weight cannot be told from bias.
FIT_MIN_SPREAD_M_S2 = 0.4

# How often the motion is recomputed from the fitted centre of mass and mounting, and how often
# outliers are dropped within each such round.
# Judgement: fixed counts that leave a margin, in place of a test of convergence.
FIT_ROUNDS = 4
FIT_OUTLIER_ROUNDS = 8

# A sample is an outlier if its misfit exceeds this multiple of the median, plus this tolerance.
# Judgement: it drops contacts and keeps noise. The tolerance keeps all of a noiseless recording.
FIT_OUTLIER_RATIO = 2.5
FIT_OUTLIER_TOLERANCE_N = 1e-9

# A fitted rotation of the sensor is kept only if it is at least this large, and if it cuts the
# residual to this share of that without it.
# Judgement: otherwise it fits noise, and would spoil a mounting that is right.
FIT_MIN_ROTATION_RAD = math.radians(3)
FIT_ROTATION_RESIDUAL_SHARE = 0.7
