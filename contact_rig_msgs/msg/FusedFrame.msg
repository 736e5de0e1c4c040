# Every channel at one instant. The stamp is that instant, on the rig's clock.
std_msgs/Header header

uint64 index
# Increases when the rig's clock jumps. Times in different segments are not comparable.
uint32 segment

FusedChannel[] channels

# Names of the channels that are not valid in this frame.
string[] missing
