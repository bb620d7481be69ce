# The pick section. scripts/reproduce reads this, and calls each of the parts.
parts=(expert clone_in_rooms corrected longer from_scratch familiar plain novelty third)

imagenet=(--trunk light --pretrained timm/resnet18.a1_in1k)
measure() { # NAME BENCHMARK OPTION...
  [[ -e results/$1.json ]] ||
    { run python "$root/benchmarks/$2.py" "${@:3}" >"$1.tmp" && mv "$1.tmp" "results/$1.json"; }
}
head_camera_only() { # TASK [LINE]; it halves the time to record, and the bags
  cat >"$1.yaml" <<END
extends: $1
robot: {streams: {overhead_colour: null, overhead_depth: null}}
views: {third: null}
${2:-}
END
}
rooms() {
  head_camera_only pick
  collect rooms --task pick.yaml --scene furnished --episodes 167
}

expert() {
  score expert-perturbed expert --task pick --perturbed
  measure grasps grasps
  measure verdict verdict locobot furnished 200
}

clone_in_rooms() {
  rooms
  clone imagenet.onnx rooms --model resnet18 "${imagenet[@]}" --epochs 5
}

corrected() {
  local round=(--model resnet18 --rounds 1 --episodes 100 --epochs 2)
  dagger dagger-1.onnx rooms "${round[@]}" --start imagenet.onnx --from imagenet.onnx
  dagger dagger-2.onnx rooms dagger-1/round-1 "${round[@]}" --start dagger-1.onnx --from dagger-1.onnx
  score dagger-2 dagger-2.onnx
}

longer() { # Six minutes with a GPU and 16 cores, but hours on two cores. It writes 16 GB.
  local resnet=(--model resnet18 "${imagenet[@]}")
  rooms
  clone longer.onnx rooms "${resnet[@]}" --epochs 30
  dagger longer-dagger.onnx rooms "${resnet[@]}" --epochs 10 --rounds 4 --episodes 400 \
    --start longer.onnx
  score longer-dagger longer-dagger.onnx
}

from_scratch() {
  rooms
  train scratch.onnx rooms --model resnet18 --epochs 5
  score scratch scratch.onnx --episodes 100
}

familiar() {
  local resnet=(--model resnet18 --size 48x64) few=(--episodes 100)
  # The paper's robot never asked for help.
  head_camera_only pick_forward "watch: {novelty: false, loops: false}"
  unfamiliar() { score "$1-unseen" "$1.onnx" --scene furnished --difficult "${few[@]}"; }

  collect one_room --task pick_forward.yaml --scene one_room --episodes 161
  train paper.onnx one_room "${resnet[@]}" --no-augment
  score paper paper.onnx "${few[@]}"
  score paper-walls paper.onnx --difficult "${few[@]}"
  unfamiliar paper
  collect many_rooms --task pick_forward.yaml --scene furnished --episodes 161
  train many.onnx many_rooms "${resnet[@]}" --no-augment
  unfamiliar many
  train augmented.onnx many_rooms "${resnet[@]}"
  unfamiliar augmented
  train pretrained.onnx many_rooms "${resnet[@]}" "${imagenet[@]}"
  unfamiliar pretrained
  dagger walls.onnx many_rooms "${resnet[@]}" "${imagenet[@]}" --start pretrained.onnx \
    --difficult --rounds 1 --episodes 80
  unfamiliar walls
  score expert-unseen expert --task pick_forward --scene furnished --difficult "${few[@]}"
}

plain() {
  collect plain --task pick --episodes 167
  train first.onnx plain --model resnet18 --trunk light --size 48x64 --epochs 6
  score first first.onnx --episodes 100
}

third() {
  collect plain --task pick --episodes 167
  train third.onnx plain --model resnet18 --trunk light --view third --epochs 6
  score third third.onnx --episodes 100
}

novelty() {
  measure novelty-rooms novelty --model dagger-2.onnx --json --episodes 100 \
    --training-seeds --seed 50000
  measure novelty-plain novelty --model first.onnx --json --episodes 60
}
