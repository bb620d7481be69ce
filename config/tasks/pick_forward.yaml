# Picking up a block that lies two to four steps ahead, after Torne Villasevil.
extends: pick
name: pick_forward
actions:
  forward: {linear: 0.16, duration: 0.5}
  small_forward: null
step_limit: 20
pick:
  start: ahead
  grasp_distance: 0.45
