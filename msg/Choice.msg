# An action and the case for it. With no action, reason says why none was chosen.
string action
# One per action in the task's order, or empty.
float64[] scores
string reason
