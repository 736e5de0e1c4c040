# What the session node knows. It is latched, and published at every change.
std_msgs/Header header

# Whether marks are accepted.
bool ready
string folder
string operator_name

# The open episode, or else the latest. -1 before the first.
int32 episode
bool open
int64 start_ns
string task
string object
string instruction
string subtask
string phase
string outcome
bool discarded
string[] flags

# Episodes that were ended and not discarded.
uint32 kept
# What the pedal does next, and the latest mark, in words.
string advance
string last_mark

# The plan's next item in words; empty without a plan or after its end. The counts are episodes.
string plan_next
uint32 plan_done
uint32 plan_total

# The session's taxonomy, as JSON.
string taxonomy
