# One driver's choice for one step.
StepId id
# teleop, expert, policy or reset
string source
Choice choice
