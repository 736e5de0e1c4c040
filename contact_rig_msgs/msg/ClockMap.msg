# One piece of the mapping from a channel's device clock to the rig's clock:
#   rig_ns = stamp + offset_ns + round(drift * (stamp - from_stamp_ns))
string channel

# Counts this channel's pieces, from 0.
uint32 index
# Increases at every jump of the device's clock.
uint32 segment
# Why the piece exists: "start", "refit", "settle", "wrap" or "jump".
string reason

# The raw stamps that it covers, the second one excluded.
int64 from_stamp_ns
int64 until_stamp_ns

int64 offset_ns
float64 drift
float64 sigma_ns
