# Driving up to a wall and turning round, by one sonar. docs/plugins.md explains this example.
name: patrol
skill: patrol
actions:
  forward: {linear: 0.4, duration: 0.5, key: i}
  turn_around: {special: true, key: g}
settle: 0.1
step_limit: 30
patrol:
  turn_at: 0.6
robot:
  name: sonar_rover
  streams:
    sonar: {kind: sonar, topic: /sonar}
    odometry: {kind: odometry, topic: /odom}
  base: {twist: /cmd_vel, max_linear: 0.4, max_angular: 2}
