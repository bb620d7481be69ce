# CASTER: a ROBHAZ DT3 with a range imager and a colour camera on a mast, and an accelerometer.
# The DT3 has no public driver, so these topics are a guess at yours. See docs/real-robots.md.
name: caster
streams:
  range: {kind: range, topic: /range_imager/depth/image_raw}
  colour: {kind: colour, topic: /camera/image_raw}
  imu: {kind: imu, topic: /imu/data_raw}
  odometry: {kind: odometry, topic: /odom}
base:
  twist: /cmd_vel
  max_linear: 0.3
  max_angular: 0.8
body:  # base_link is at ground level under the hinge, and tilts with the front body
  - {x: [-0.39, 0.39], y: [-0.25, 0.25], z: [-0.05, 0.45]}
  - {x: [-0.01, 0.11], y: [-0.06, 0.06], z: [0.45, 1.1]}  # the mast, a degree out of view
safety:  # the front body tilts further than the robot as a whole
  max_roll: 0.7
  max_pitch: 1.0
joystick:
  buttons: {start: 0, estop: 1, discard: 2, keep: 3, redo: 4, intervene: 5, takeover: 6, arm: 7}
