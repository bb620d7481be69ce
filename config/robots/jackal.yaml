# A Clearpath Jackal with a front lidar, behind its twist_mux. See docs/wheeled-robots.md.
name: jackal
streams:
  scan: {kind: scan, topic: /front/scan}
  imu: {kind: imu, topic: /imu/data}
  odometry: {kind: odometry, topic: /odometry/filtered}
base:  # it stops 0.25 s after the last command
  twist: /cmd_vel
  mux:  # our commands reach its lowest input
    lock: /e_stop
    overrides: [/joy_teleop/cmd_vel, /bluetooth_teleop/cmd_vel, /twist_marker_server/cmd_vel]
  max_linear: 2.0
  max_angular: 4.0
  braking: 3.0  # the controller allows 20, so the tyres' grip is the limit
  delay: 0.1
footprint: {x: [-0.254, 0.254], y: [-0.215, 0.215], height: 0.4}  # wheels included
joystick:
  topic: /bluetooth_teleop/joy
  linear_axes: [1]
  angular_axes: [0]
  deadman: 6  # 4 and 5 drive Clearpath's own teleop, which outranks us
  buttons: {start: 0, estop: 1, discard: 2, keep: 3, arm: 7}
simulation:
  skid_steer: true
  base_height: 0.0635
  acceleration: 20
  angular_acceleration: 25
  delay: 0.06
  timeout: 0.25
  lidars:  # a Hokuyo UST-10, as in the BARN challenge
    scan: {mount: {xyz: [0.12, 0, 0.25]}, beams: 720, angles: [-2.356, 2.356], rate: 40}
