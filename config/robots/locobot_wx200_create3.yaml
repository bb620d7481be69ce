# An Interbotix LoCoBot with the five-joint WidowX 200 arm on a Create 3.
extends: locobot_wx200_kobuki
name: locobot_wx200_create3
streams:
  odometry: {topic: /mobile_base/odom}
base:
  twist: /mobile_base/cmd_vel
  braking: 0.5
  bumper: null  # `create3` has these three
  cliff: null
  wheel_drop: null
  battery: /mobile_base/battery_state
  low_voltage: 13
footprint: {radius: 0.21}  # the lidar's tower overhangs
create3: {}
interbotix:
  base_height: 0
  shoulder: [0.092, 0.229]
  head: [0.038, 0.5219]
  stowed: [-1.53, -0.72, 1.12, 1.17, 0]
