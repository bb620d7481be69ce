# A TurtleBot3 follows a loop of black tape by camera. See docs/follow.md.
name: follow
skill: follow
action_space:
  type: twist
  rate: 10
  mirror: true
  axes:
    linear: {min: -0.1, max: 0.26}
    angular: {min: -1.5, max: 1.5, acceleration: 6}
new_places: true
views:
  first: {colour: colour}
track: {}
robot:
  extends: turtlebot3
  simulation:  # the camera is tilted 23° down, to see the tape near the wheels
    cameras: {colour: {mount: {rpy: [-1.971, 0, -1.571]}}}
