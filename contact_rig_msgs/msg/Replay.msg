# Says that the channels come from a bag, with their original stamps.
string source

# Wall-clock time minus the bag's time, for all channels.
int64 offset_ns
