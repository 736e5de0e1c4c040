# One entry of a session's append-only label log, or a request for one.
# The stamp is when it happened, on the rig's clock. In a request, zero means now.
std_msgs/Header header

# start, end, outcome, subtask, phase, primitive, grasp, contact, event, failure, recovery,
# discard, skip, note, tare, flag or undo. A request may also be advance, the pedal's step.
string kind
# The task, outcome, subtask, cause... that the kind calls for.
string label

# From 1, in the order of acceptance. Zero in a request.
uint32 id
# The episode's index. -1 is none, or in a request the current one.
int32 episode -1
# The ID of the mark that this one undoes or depends on, or zero.
uint32 target
# The session plan's item, from 1, or zero.
uint32 plan_item

# For start: what is handled.
string object
# For tare and flag.
string channel
# For failure: whether it was caused on purpose.
bool induced
# A start's instruction, a reason, or a note.
string text
# The operator's pseudonym, or a node's name.
string by
