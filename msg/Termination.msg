# Whether the episode ends, or needs an intervention, at this step. Empty means carry on.
# success, failure, step_limit or interrupted
string outcome
# Why the robot must be repositioned.
string intervention
