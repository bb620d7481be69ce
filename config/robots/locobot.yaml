# A LoCoBot on a Kobuki base, with the topics that PyRobot's launch files give it.
name: locobot
streams:
  colour: {kind: colour, topic: /camera/color/image_raw}
  depth: {kind: range, topic: /camera/aligned_depth_to_color/image_raw}
  # Only `--view third` needs these two; docs/pick.md shows how to do without. The camera is not
  # on the robot, so it has no pose in the base frame and its mount is a placeholder.
  overhead_colour: {kind: colour, topic: /overhead/color/image_raw, mount: {}}
  overhead_depth: {kind: range, topic: /overhead/aligned_depth_to_color/image_raw, mount: {}}
  odometry: {kind: odometry, topic: /odom}
base:
  twist: /navigation_velocity_smoother/raw_cmd_vel
  mux:  # our commands reach its lowest input
    stop: /cmd_vel_mux/input/safety_controller
    overrides: [/cmd_vel_mux/input/teleop, /cmd_vel_mux/input/switch]
  max_linear: 0.2  # PyRobot clips to these two without a word
  max_angular: 0.5
  braking: 1
  bumper: /mobile_base/events/bumper
  cliff: /mobile_base/events/cliff
  wheel_drop: /mobile_base/events/wheel_drop
  battery: /mobile_base/sensors/core
  low_voltage: 14
footprint: {radius: 0.19, height: 0.65}  # with the arm stowed
arm: {}
joystick:
  buttons: {start: 0, estop: 1, discard: 2, keep: 3, redo: 4, intervene: 5, takeover: 6, arm: 7,
            small_forward: 9, grasp: 10}  # the last two: press the left and the right stick
