# An Interbotix LoCoBot with the six-joint WidowX 250 arm, and its taller tower, on a Create 3.
extends: locobot_wx200_create3
name: locobot_wx250s_create3
footprint: {height: 0.7}
interbotix:
  model: wx250s
  upper_arm: [0.04975, 0.25]
  forearm: 0.25
  head: [0.038, 0.5819]
  stowed: [-1.39, -0.63, 1.19, 1.03, 0]
