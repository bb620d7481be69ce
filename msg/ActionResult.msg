# How a step's action ended.
StepId id
# The action that began, or empty if the executor refused it.
string action
bool completed
# Why the motion fell short, when that is no cause to stop.
string note
# Why the executor stopped the robot, if it did.
string stop
bool holding
bool battery_low
