# One reading of every stream. Between named steps, they are taken once the robot settles.
StepId id
# ROS time in seconds.
float64 stamp
Reading[] readings
# Empty at the start of an episode, and after a stop or an intervention.
string previous_action
