"""The operator's commands, which keys, joystick buttons and programs give."""

COMMANDS = {
    "estop": (" kK", "emergency stop"),
    "arm": ("a", "arm the robot, clearing any stop"),
    "start": ("s", "start an episode"),
    "start_difficult": ("S", "start a difficult-situation episode"),
    "keep": ("y", "end it as a success"),
    "fail": ("n", "end it as a failure, and keep it"),
    "discard": ("x", "discard this episode, or the last"),
    "redo": ("r", "discard it and start again"),
    "undo": ("z", "bring back the last discarded episode"),
    "drop_last": ("\x7f\b", "drop the last step, or the last 5 seconds, from training"),
    "mark_difficult": ("!", "mark this moment as difficult"),
    "intervene": ("v", "mark an intervention, and disarm"),
    "takeover": ("t", "take over, or hand back"),
    "quit": ("q", "end the run"),
}
"""Each command's keys and meaning.

`k` stops the robot, as in teleop_twist_keyboard, Caps Lock or not.
"""
