# Crossing two NIST stepfields, after Kadous, Sammut and Sheh.
name: stepfield
robot: caster
skill: stepfield
actions:  # one second each; the keys are teleop_twist_keyboard's
  forward: {linear: 0.15, key: i}
  forward_left: {linear: 0.12, angular: 0.3, key: u}
  forward_right: {linear: 0.12, angular: -0.3, key: o}
  spin_left: {angular: 0.4, key: j}
  spin_right: {angular: -0.4, key: l}
  reverse: {linear: -0.15, key: ","}
  reverse_left: {linear: -0.12, angular: -0.3, key: m}
  reverse_right: {linear: -0.12, angular: 0.3, key: .}
mirror:
  - [forward_left, forward_right]
  - [spin_left, spin_right]
  - [reverse_left, reverse_right]
step_limit: 200
terrain:
  window: {x: [0.4, 1.1], y: [-0.36, 0.36]}
  min_coverage: 0.2  # on a steep climb, the nose and the ridge hide two thirds of the window
course:
  difficulty: paper
