"""The numbers of the joints' activity, and of the torque and divergence detectors.

The Franka in `franka_contacts` holds still, so nothing about a moving arm was fitted to it.
"""

from contact_rig.units import MILLISECOND
from contact_rig_events.tuning import SampledDuration

# --- Activity: how briskly the joints move, from 0 to 1 ---

# At most one sample of the joints is used in each interval of this length.
# Judgement: over shorter steps, a speed is mostly the encoders' noise.
ACTIVITY_BIN_NS = 10 * MILLISECOND

# The time over which one speed is measured, and so the wait for it.
# Mathematics: a central difference spans two intervals.
ACTIVITY_SPAN_NS = 2 * ACTIVITY_BIN_NS

# Joints that are slower than this count as still.
# Developed on franka_contacts. A push on a stiff arm moves its joints up to this fast.
PUSHED_RAD_S = 0.05

# The speed at which an arm counts as fully in motion. For measured joints it adds to the above.
# Judgement: friction and inertia show in full even in a slow, deliberate move.
BRISK_RAD_S = 0.2

# The time constant with which the activity fades after a move.
# Judgement: the arm and its tool go on swinging for a few tenths of a second.
ACTIVITY_FADE_S = 0.15

# An activity under this is zero.
# Judgement: a fading value never gets there, and any activity hurries the baseline.
MIN_ACTIVITY = 0.01

# --- External torque. The floor is the rig file's ``min_torque_nm``. ---

# At full activity, the threshold rises by this many floors.
# Judgement: the estimate carries friction and model errors that grow with motion.
TORQUE_MOVING_FLOORS = 5.0

# How much of a contact's peak may remain after it, and how many floors may remain of a weak one.
# Developed on franka_contacts, where the baseline shifts after a touch.
TORQUE_REMAINDER_SHARE = 0.3
TORQUE_FRICTION_FLOORS = 3

# The fastest that the baseline follows, in thresholds per second.
# Developed on franka_contacts. The estimate wanders more than a wrench sensor does.
TORQUE_DRIFT_THRESHOLDS_PER_S = 1.0

# --- Divergence of the joints from their commands ---

# The smallest tracking error that counts as contact.
# Developed on franka_contacts. It is so small because a stiff arm hardly yields to a light touch.
DIVERGENCE_FLOOR_RAD = 5e-5

# How much of a contact's peak may remain after it.
# Developed on franka_contacts. It allows for friction that stops a joint short of its command.
DIVERGENCE_REMAINDER_SHARE = 0.3

# The fastest that the baseline follows, in thresholds per second.
# Developed on franka_contacts. The threshold is tiny, so a servo's slow settling must be followed.
DIVERGENCE_DRIFT_THRESHOLDS_PER_S = 1.0

# A joint may be anywhere within the range of its commands over this time.
# Judgement: longer than the lag of a usual position servo.
SERVO_LAG = SampledDuration(0.2, min_samples=2)

# That range includes the commands up to this far ahead, for which the detector waits.
# Judgement: the threshold must have risen by the time that a move begins, despite small latencies.
COMMAND_LEAD_NS = 40 * MILLISECOND

# Live, a command that may pause is taken to be unchanged once none has come for this long.
# Judgement: longer than a message takes to arrive. Each event is delayed by it.
COMMAND_SILENCE_NS = 150 * MILLISECOND

# How much further than the threshold an arm may stray at full activity of its commands.
# Judgement: inertia and a changing sag deflect a moving arm far more than a light touch does.
DIVERGENCE_MOVING_RAD = 0.01

# The activity is raised to these powers to give that allowance, and the baseline's gain.
# Judgement: both are under 1, because an arm strays most as a move starts, while it is still slow.
ALLOWANCE_EXPONENT = 0.5
FOLLOW_GAIN_EXPONENT = 0.25

# The time constant with which the commands' activity fades.
# Judgement: the arm settles after its commands have stopped.
COMMAND_FADE = SampledDuration(0.1)

# An activity of the commands under this is zero.
# Judgement: its square root, which sets the allowance, is then 1%.
MIN_COMMAND_ACTIVITY = 1e-4

# A command that steps further than this, after a pause, is a new goal.
# Judgement: a smaller step is part of a stream, which the arm follows within the servo's lag.
GOAL_STEP_RAD = 0.002

# An arm has stopped if, over the servo's lag, it moves less than the first angle and nears its goal
# by less than the second.
# Judgement: the first is above the encoders' noise. The second equals the floor, so that the last
# creep towards a goal is no contact.
STOPPED_RANGE_RAD = 0.002
STOPPED_PROGRESS_RAD = 5e-5
