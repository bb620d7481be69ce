# A Jackal reaches a goal through clutter by lidar. See docs/navigate.md.
name: navigate
skill: navigate
robot: jackal
action_space:
  type: twist
  rate: 10
  mirror: true
  axes:
    linear: {min: -0.25, max: 1.8, acceleration: 4}
    angular: {min: -2, max: 2, acceleration: 12}
goal: {tolerance: 0.3}
navigation: {}
