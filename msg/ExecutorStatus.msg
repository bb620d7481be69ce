# The executor's heartbeat.
# Why the robot is stopped, or empty if it is armed.
string stop
# Why it cannot be armed now, or empty.
string blocker
# The last turn that it has seen through, and how its last action ended.
uint64 turn
ActionResult result
# The kind of stop: disarmed, help, hazard or fault. Empty if the robot is armed.
string cause
