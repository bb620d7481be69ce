# A Clearpath Husky with a front lidar, behind its twist_mux. See docs/wheeled-robots.md.
name: husky
streams:
  scan: {kind: scan, topic: /front/scan}
  odometry: {kind: odometry, topic: /odometry/filtered}
base:  # it stops 0.25 s after the last command
  twist: /cmd_vel
  mux:  # our commands reach its lowest input
    lock: /e_stop
    overrides: [/joy_teleop/cmd_vel, /kb_teleop/cmd_vel, /twist_marker_server/cmd_vel]
  max_linear: 1.0
  max_angular: 2.0
  braking: 2.0  # the controller allows 3
  delay: 0.2  # its hardware loop runs at 10 Hz
footprint: {x: [-0.5, 0.5], y: [-0.335, 0.335], height: 0.6}
safety:
  clearance: 0.2
joystick:
  topic: /joy_teleop/joy
  linear_axes: [1]
  angular_axes: [0]
  deadman: 6  # 4 and 5 drive Clearpath's own teleop, which outranks us
  buttons: {start: 0, estop: 1, discard: 2, keep: 3, arm: 7}
simulation:
  skid_steer: true
  base_height: 0.132
  acceleration: 3
  delay: 0.14
  timeout: 0.25
  lidars:
    scan: {mount: {xyz: [0.34, 0, 0.3]}, beams: 720, angles: [-2.356, 2.356], rate: 40}
