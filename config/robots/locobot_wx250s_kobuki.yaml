# An Interbotix LoCoBot with the six-joint WidowX 250 arm, and its taller tower, on a Kobuki.
extends: locobot_wx200_kobuki
name: locobot_wx250s_kobuki
footprint: {height: 0.7}
interbotix:
  model: wx250s
  upper_arm: [0.04975, 0.25]
  forearm: 0.25
  head: [0.0483, 0.5515]
  stowed: [-1.51, -0.56, 1.1, 1.19, 0]
