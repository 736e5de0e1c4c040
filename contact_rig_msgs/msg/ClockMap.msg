# One piece of the mapping from a channel's device clock to the rig's clock:
#   rig_ns = stamp + offset_ns + round(drift * (stamp - from_stamp_ns))
string channel

# Counts this channel's pieces, from 0.
uint32 index
# Increases at every jump of the device's clock.
uint32 segment
# Why the piece exists: "start", "refit", "wrap" or "jump".
string reason

# The raw stamps that it covers, the second one excluded.
int64 from_stamp_ns
int64 until_stamp_ns
# Zero if the piece takes over as stamps pass from_stamp_ns. Otherwise the clock was
# discontinuous, and this is the stamp of the sample just before.
int64 after_stamp_ns

int64 offset_ns
float64 drift
# The standard deviation of the mapping; NaN until there is enough data to tell.
float64 sigma_ns
