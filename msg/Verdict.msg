# What an onlooker makes of the run so far. All empty means carry on.
# success, failure, step_limit or interrupted
string outcome
# Why the robot must be repositioned.
string intervention
