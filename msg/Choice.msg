# An action and the case for it. With no action, reason says why none was chosen.
# A named action, or for a set-point the name of its action space, such as twist.
string action
# A model's outputs: one for each named action, or each axis, in the task's order.
float64[] scores
string reason
# The action's numbers, if it has any: a set-point's value on each axis.
float64[] values
# The driver chose nothing because it wants the operator to decide.
bool needs_help
