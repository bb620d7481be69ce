# A TurtleBot3 Waffle Pi, with the topics of turtlebot3_robot.launch and its Pi camera.
# The lidar is placed by tf, which turtlebot3_remote.launch publishes. See docs/wheeled-robots.md.
name: turtlebot3
streams:
  colour: {kind: colour, topic: /camera/image}
  scan: {kind: scan, topic: /scan}
  imu: {kind: imu, topic: /imu}
  odometry: {kind: odometry, topic: /odom}
base:  # no mux; the firmware stops 0.5 s after the last command, if it is from March 2019 or later
  twist: /cmd_vel
  max_linear: 0.26
  max_angular: 1.82
  braking: 1.0
  delay: 0.15
footprint: {x: [-0.205, 0.077], y: [-0.155, 0.155], height: 0.15}
safety:
  sensor_timeout: 0.5  # the lidar turns at 5 Hz, and may lose a scan
joystick:
  buttons: {start: 0, estop: 1, discard: 2, keep: 3, takeover: 6, arm: 7}
simulation:
  base_height: 0.01
  acceleration: 2.5
  angular_acceleration: 15
  delay: 0.1
  timeout: 0.5
  lidars:  # an LDS-01
    scan:
      mount: {xyz: [-0.064, 0, 0.122]}
      angles: [0, 6.2657]
      range: [0.12, 3.5]
      no_return: zero
      rate: 5
  cameras:
    colour: {mount: {xyz: [0.076, 0, 0.093], rpy: [-1.571, 0, -1.571]}}
