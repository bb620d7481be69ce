# Named model inputs derived from a snapshot, or the reason that there are none.
StepId id
string[] names
float64[] values
# Share of each terrain cell that was seen, near left to far right.
float64[] coverage
string error
