# An F1TENTH car, with the topics of f1tenth_system for ROS 1. See docs/wheeled-robots.md.
# Hold the pad's button 5, and no other, to let Understudy drive. base_link is at the rear axle.
name: f1tenth
streams:
  scan: {kind: scan, topic: /scan}
  odometry: {kind: odometry, topic: /vesc/odom}
base:  # the mux falls back to a zero 0.2 to 0.4 s after the last command
  ackermann: /vesc/high_level/ackermann_cmd_mux/input/nav_0
  stamped: true
  mux:
    stop: /vesc/low_level/ackermann_cmd_mux/input/safety
    overrides: [/vesc/low_level/ackermann_cmd_mux/input/teleop]
  max_linear: 5.0
  max_steering: 0.34
  wheelbase: 0.33  # a Traxxas Slash; the shipped vesc.yaml says 0.25
  braking: 2.5  # vesc.yaml's max_acceleration
  delay: 0.1
footprint: {x: [-0.12, 0.45], y: [-0.155, 0.155], height: 0.25}
safety:
  clearance: 0.2
joystick:
  topic: /vesc/joy
  linear_axes: [1]
  angular_axes: [2]
simulation:
  base_height: 0.05
  acceleration: 5.1
  delay: 0.06
  timeout: 0.3
  lidars:  # a Hokuyo UST-10
    scan: {mount: {xyz: [0.285, 0, 0.127]}, beams: 1081, angles: [-2.356, 2.356], rate: 40}
