# The contact state of one hand. Published at each change, and about ten times a second.
string FREE=free
string TOUCHING=touching
string GRASPED=grasped
string SLIPPING=slipping

# The stamp repeats time_ns.
std_msgs/Header header

# Nanoseconds on the rig's clock, with latency removed.
int64 time_ns
string hand
string state

# One entry per finger in each array.
string[] fingers
bool[] touching
# Normal load above the baseline, in the sensor's unit. NaN while the baseline is unknown.
float64[] load
# Centre of pressure, from -1 to 1 across the columns (x) and the rows (y). NaN without contact.
float64[] centre_x
float64[] centre_y
