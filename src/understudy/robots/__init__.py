"""Robot state, commands, motions and kinematics."""
