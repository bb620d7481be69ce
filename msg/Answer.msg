# A node has done what the loop asked in one turn.
uint64 turn
Termination termination
