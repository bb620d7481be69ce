# Finding a block anywhere in the arena and picking it up, after Torne Villasevil.
name: pick
robot: locobot
skill: pick
actions:  # a step is speed × duration, measured by odometry
  forward: {linear: 0.2, duration: 0.75, closed_loop: true, key: i}
  backward: {linear: -0.1, duration: 0.8, closed_loop: true, key: ","}
  turn_left: {angular: 0.5, duration: 0.6, closed_loop: true, key: j}
  turn_right: {angular: -0.5, duration: 0.6, closed_loop: true, key: l}
  grasp: {special: true, key: g}
  small_forward: {linear: 0.1, duration: 0.5, closed_loop: true, key: f}
step_limit: 120
train_on: successes
views:
  first: {colour: colour, depth: depth}
  third: {colour: overhead_colour, depth: overhead_depth}
pick:
  start: anywhere
