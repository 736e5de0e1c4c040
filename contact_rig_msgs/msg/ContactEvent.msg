# A proposed contact event. It appears once on /contact_rig/events, and again under the
# same id on /contact_rig/event_updates whenever more is learnt about it.
string ONSET=onset
string RELEASE=release
string SLIP=slip
string REGRASP=regrasp

# The stamp repeats time_ns.
std_msgs/Header header

uint32 id
string kind

# Nanoseconds on the rig's clock, with latency removed.
int64 time_ns
int64 detected_ns
# Meaningful only when has_end is true.
int64 end_ns
bool has_end

# From 0 to 1.
float64 confidence

string[] channels
string[] fingers
string hand

# Named measurements behind the proposal, pairwise.
string[] evidence_names
float64[] evidence_values
