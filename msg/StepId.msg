# Names one look at the world, and all that follows from it.
string episode
uint32 step
