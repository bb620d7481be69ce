# The turn that waits for the answer, or 0 if none does.
uint64 turn
# open, commit, close, discard or restore
string phase
# open: one.
EpisodeStart[] start
# commit: one.
StepRecord[] step
# close: how the episode ended.
string outcome
