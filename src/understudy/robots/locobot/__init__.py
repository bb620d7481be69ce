"""The LoCoBots, PyRobot's and Interbotix's: their arms, heads and grippers."""
