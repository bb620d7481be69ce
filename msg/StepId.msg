# Names one observation, and all that follows from it.
string episode
uint32 step
