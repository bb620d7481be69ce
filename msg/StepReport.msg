# What the executor did with one snapshot of a drive phase.
uint64 turn
string driver
Proposal[] proposals
ActionResult result
# The previous set-point was still in force.
bool follows_on
