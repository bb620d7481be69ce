# A finished step, on its way to the recorder.
Snapshot snapshot
string driver
Proposal[] proposals
# One, or none if the step had no action.
ActionResult[] result
string intervention
