"""The numbers that order the cues of all channels, and that turn cues into events."""

from contact_rig.units import MILLISECOND, SECOND

# --- Waiting for channels ---

# A stamp that steps back this far is a restart of the clock, and a pause this long is a stall.
# Judgement: far above the jitter of stamps, and above the period of a 10 Hz camera.
CLOCK_JUMP_NS = SECOND // 2

# How much later than the others a channel may be delivered with no change in the events.
# Judgement: it covers a busy computer's delays, yet a dead channel holds up the others briefly.
MAX_SKEW_NS = SECOND

# Live, a channel that falls this far behind the others is not waited for until it returns.
# Mathematics: the allowed skew, plus the longest pause that is not yet a stall.
PATIENCE_NS = MAX_SKEW_NS + CLOCK_JUMP_NS

# --- Measuring a channel's period, before its detector is made ---

# The period is the mean of at least this many steps, which span at least this time.
# Judgement: it averages out jitter, and is over before the first baseline is due.
PERIOD_MIN_STEPS = 8
PERIOD_MIN_SPAN_NS = 60 * MILLISECOND

# The measurement ends after this many samples, whatever time they span.
# Judgement: a channel whose stamps stand still must not be buffered for ever.
PERIOD_MAX_SAMPLES = 2000

# A step is a gap, and is left out, if it exceeds this multiple of the median step and this time.
# Judgement: one dropout must not lengthen the period, while the steps of ordinary jitter count.
PERIOD_GAP_RATIO = 3
PERIOD_MIN_GAP_NS = 20 * MILLISECOND

# Samples that are closer than this on average were stamped together, in a burst.
# Judgement: no sensor sends at over 20 kHz.
SHORTEST_PERIOD_NS = 50_000

# The period that is assumed for a channel whose stamps are all equal.
# Judgement: any positive value avoids a division by zero; this is that of a usual wrench sensor.
FALLBACK_PERIOD_NS = MILLISECOND

# How many blocks of its companions are kept for a detector that has not been made yet.
# Judgement: it bounds the memory if the detector's own channel never sends.
MAX_EARLY_BLOCKS = 1000

# --- Fusing cues ---

# Cues of different channels that are this close belong to one event.
# Judgement: a gel at 25 frames a second dates a contact several frames away from a wrench.
SAME_EVENT_NS = 150 * MILLISECOND

# A slow channel's onset may belong to a contact that is already over. Its release must then be
# dated less than this long after that onset was detected.
# Judgement: a release that lies further ahead is from before a clock jump.
PAST_RELEASE_NS = 4 * SAME_EVENT_NS

# A click supports an event that is this close, and a strike that is this close may date an onset.
# Judgement: both are sharp, so a wider window would mostly admit chance coincidences.
SHARP_CUE_NS = 30 * MILLISECOND

# How many of the latest supporting cues are kept for events that are proposed after them.
# Judgement: a click precedes its onset's detection only briefly, so a few are enough.
KEPT_SUPPORT_CUES = 8

# A slip that resumes within this time is the same slip.
# Judgement: stick-slip motion stutters, and is still one event to the person who labels it.
SLIP_PAUSE_NS = 250 * MILLISECOND

# A channel that gives no reading for this long has died, and no longer holds its hand in contact.
# Judgement: as long as the proposer waits for a channel, which is 15 readings.
SILENT_CHANNEL_NS = 1500 * MILLISECOND

# How many fingers make a grasp, if the hand has sensors on that many.
# Physics: friction holds an object only between opposed contacts.
GRASP_FINGERS = 2

# The significant digits of an event's evidence, and the decimals of its confidence.
# Judgement: more would only show the rounding of sums, which varies with the block size.
EVIDENCE_DIGITS = 4
CONFIDENCE_DECIMALS = 4

# --- Reporting the contact state ---

# A hand's state is reported this often, and at each change.
# Judgement: enough for a display, and as often as the detectors give readings.
STATE_PERIOD_NS = 100 * MILLISECOND

# A state's time is held where a late cue would take it back by less than this.
# Judgement: a longer step back is a restart of the clock, which the states must follow.
STATE_MAX_STEP_BACK_NS = 10 * STATE_PERIOD_NS

# How many states are kept until they are taken.
# Judgement: it bounds the memory of a caller who never takes them, at over two hours of one hand.
KEPT_STATES = 100_000
