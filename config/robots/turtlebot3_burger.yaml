# A TurtleBot3 Burger, which has no camera.
extends: turtlebot3
name: turtlebot3_burger
streams:
  colour: null
base:
  max_linear: 0.21  # the firmware clips to these two
  max_angular: 2.63
footprint: {x: [-0.105, 0.041], y: [-0.105, 0.105], height: 0.2}
simulation:
  lidars: {scan: {mount: {xyz: [-0.032, 0, 0.172]}}}
  cameras: null
