# The pick section. scripts/reproduce reads this, and calls each of the parts.
parts=(pick third walls)

pick() {
  local resnet=(--model resnet18 --size 48x64 --epochs 6)
  collect pick --task pick --episodes 167
  score pick-expert expert --task pick
  clone first.onnx pick "${resnet[@]}"
  dagger first-dagger.onnx pick "${resnet[@]}" --start first.onnx --rounds 1 --episodes 30
  score first-dagger first-dagger.onnx
  [[ -s results/novelty.json ]] || run python "$root/benchmarks/novelty.py" \
    --model first-dagger.onnx --json >results/novelty.json
}

third() {
  collect pick --task pick --episodes 167
  clone third.onnx pick --model resnet18 --view third --epochs 6
}

walls() {
  local resnet=(--model resnet18 --size 48x64)
  collect pick_forward --task pick_forward --episodes 161
  score forward-expert expert --task pick_forward
  score walls-expert expert --task pick_forward --difficult
  clone ahead.onnx pick_forward "${resnet[@]}"
  score walls ahead.onnx --difficult
  dagger ahead-dagger.onnx pick_forward "${resnet[@]}" --start ahead.onnx --difficult \
    --rounds 1 --episodes 40
  score walls-dagger ahead-dagger.onnx --difficult
}
