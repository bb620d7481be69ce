# What episode_manager is asking for. See docs/architecture.md for the phases.
# Differs for every request; the answer carries it back.
uint64 turn
string phase
StepId id
string driver
# The nodes that must be alive for the robot to move.
string[] required_nodes
# observe: the action before this step. act: the action to carry out.
Choice choice
# reset: the scene that the simulator is to set up.
uint64 seed
bool difficult
