# The start or the end of an episode. The stamp is its time on the rig's clock.
string START=start
string END=end

std_msgs/Header header

uint32 episode
string action
string task

# Set on the end mark: "success", "failure", or empty if not judged.
string outcome
