# The LoCoBot that is built from CMU's plans: PyRobot's installer with `-l cmu`.
extends: locobot
name: locobot_cmu
arm:
  shoulder: [0.0973, 0.2093]
  head: [-0.0135, 0.5896]
