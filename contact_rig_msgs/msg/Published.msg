# What a replay or the simulated rig published in all. It is sent once, at the end, so that
# a recording can be checked for lost messages.
string[] topics
uint64[] counts

# The most that any message was sent behind its schedule.
int64 max_late_ns
