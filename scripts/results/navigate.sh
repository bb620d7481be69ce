# The navigate section. scripts/reproduce reads this, and calls each of the parts.
# `scripts/reproduce navigate pretrained` makes the shipped clone. The other parts score it, for
# which BARN must name a folder with the 50 public worlds of the BARN challenge.
parts=(pretrained barn baselines seeded)

[[ -z ${BARN:-} ]] || BARN=$(cd "$OLDPWD" && realpath "$BARN")

pretrained() {
  # A clone that is stuck would otherwise fill its episode with one scan.
  echo '{extends: navigate, step_limit: 160}' >brief.yaml
  collect demos/ordinary --task brief.yaml --episodes 150
  collect demos/difficult --task brief.yaml --episodes 200 --seed 1000 --difficult
  local lidar=(--model lidar --input speed)
  local round=("${lidar[@]}" --option augment=0.1 --rounds 1)
  train cloned.onnx demos "${lidar[@]}" --epochs 10
  dagger dense.onnx demos --start cloned.onnx "${round[@]}" \
    --seed 2000 --episodes 130 --difficult --epochs 10
  dagger denser.onnx demos dense/round-1 --start dense.onnx "${round[@]}" \
    --seed 3000 --episodes 130 --difficult --epochs 18
  dagger navigate.onnx demos {dense,denser}/round-1 --start denser.onnx "${round[@]}" \
    --seed 4000 --episodes 200 --epochs 20
  cp navigate.onnx "$root/src/understudy/tasks/navigate/pretrained.onnx"
}

on_barn() { # NAME POLICY OPTION...
  score "$1" "$2" --task navigate --worlds "${BARN:?set it to the folder of the worlds}" "${@:3}"
}

barn() {
  echo '{extends: jackal, safety: {obstacle_guard: false}}' >unguarded.yaml
  on_barn barn pretrained
  on_barn barn-perturbed pretrained --perturbed --episodes 100
  on_barn barn-unguarded pretrained --robot unguarded.yaml --episodes 50
}

baselines() {
  on_barn barn-dwa dwa --episodes 50
  on_barn barn-expert expert --episodes 50
}

seeded() { score seeded pretrained --task navigate --episodes 50; }
