# An Interbotix LoCoBot with the five-joint WidowX 200 arm on a Kobuki, as its makers launch it.
name: locobot_wx200_kobuki
base_frame: locobot/base_link
streams:
  colour: {kind: colour, topic: /locobot/camera/color/image_raw}
  depth: {kind: range, topic: /locobot/camera/aligned_depth_to_color/image_raw}
  odometry: {kind: odometry, topic: /locobot/mobile_base/odom}
base:
  twist: /locobot/mobile_base/commands/velocity
  max_linear: 0.3
  max_angular: 1.0
  braking: 0.6
  bumper: /locobot/mobile_base/events/bumper
  cliff: /locobot/mobile_base/events/cliff
  wheel_drop: /locobot/mobile_base/events/wheel_drop
  battery: /locobot/mobile_base/sensors/core
  low_voltage: 14
footprint: {radius: 0.2, height: 0.65}  # with the arm stowed
interbotix:
  model: wx200
  shoulder: [0.0973, 0.2026]
  upper_arm: [0.05, 0.2]
  forearm: 0.2
  head: [0.0483, 0.4915]
  stowed: [-1.44, -0.77, 1.16, 1.13, 0]
joystick:
  buttons: {start: 0, estop: 1, discard: 2, keep: 3, redo: 4, intervene: 5, takeover: 6, arm: 7,
            small_forward: 9, grasp: 10}
