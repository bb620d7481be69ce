# The executor's heartbeat.
# Why the robot is stopped, or empty if it is armed.
string stop
# Whether repositioning the robot would cure the stop.
bool needs_hand
# Why it cannot be armed now, or empty.
string blocker
# The last turn that it has seen through, and how its last action ended.
uint64 turn
ActionResult result
