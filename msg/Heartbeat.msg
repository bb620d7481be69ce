# A node is alive. With a problem, the robot may not move.
string node
string problem
# The node has given up, and the run must end.
bool fatal
