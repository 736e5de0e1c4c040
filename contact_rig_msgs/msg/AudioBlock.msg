# Consecutive PCM frames. The stamp is the time of the first frame.
std_msgs/Header header

uint32 sample_rate
uint32 channels

# Interleaved, with full scale at -1 and 1.
float32[] samples
