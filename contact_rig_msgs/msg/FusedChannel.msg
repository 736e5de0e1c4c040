# One channel's part of a FusedFrame.

# Samples lie on both sides of the frame's time, with no gap between them.
uint8 OK=0
# The frame's time falls in a gap, before the first sample, or on unusable values.
uint8 GAP=1
# The channel is alive, but its sample had not arrived when the frame was due.
uint8 LATE=2
# The channel has been silent for a long time, or never spoke.
uint8 DEAD=3

string name
string topic
uint8 status
bool valid

# The latency that was removed, and its standard deviation (NaN if never measured).
int64 latency_ns
float64 latency_sigma_ns
# Time of the nearest sample minus the frame's time. Zero if there is no sample.
int64 offset_ns

# The value at the frame's time, one per column. NaN where it is unknown.
string[] columns
float64[] value

# Every sample not carried by an earlier frame, up to this frame's time.
# sample_values is row-major, with one row per time and one entry per column.
int64[] sample_times_ns
float64[] sample_values

# For images: the raw header stamp of the nearest image on the topic, and its receive time.
builtin_interfaces/Time image_stamp
int64 image_receive_ns
