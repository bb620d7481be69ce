# The stepfield section. scripts/reproduce reads this, and calls each of the parts.
parts=(episodes table maps standard ablations same_field spread ship)

helper() { run python "$root/scripts/results/stepfield.py" "$@"; }

ten_runs() { # FOLDER SEED OPTION...: the paper's eight runs and two difficult ones
  collect "$1" --seed "$2" --episodes 8 "${@:3}"
  collect "$1" --seed $(($2 + 8)) --episodes 2 --difficult "${@:3}"
}

episodes() {
  for set in {0..9}; do ten_runs paper/$set $((10 * set)); done
}

table() {
  score forward forward
  score expert expert
  clone tree-0.json paper/0 --model tree
  score tree-perturbed tree-0.json --perturbed
  [[ -s results/walls.json ]] || helper walls 40 >results/walls.json
}

standard() {
  score standard-forward forward --difficulty standard
  score standard-forward-perturbed forward --difficulty standard --perturbed
  score standard-expert expert --difficulty standard --episodes 100
  score standard-teacher teacher --difficulty standard --episodes 100
}

maps() {
  local taught=(--policy teacher --difficulty standard)
  collect standard --seed 1000 --episodes 200 "${taught[@]}"
  collect standard --seed 2000 --episodes 50 --difficult "${taught[@]}"
  train map-scratch.onnx paper standard --model map
  score standard-map-scratch map-scratch.onnx --difficulty standard
  helper teacher map-scratch.onnx teacher.onnx
  train map.onnx paper standard --model map --from teacher.onnx --epochs 10
  score map map.onnx --difficulty paper
  score map-perturbed map.onnx --difficulty paper --perturbed
  score standard-map map.onnx --difficulty standard
  score standard-map-perturbed map.onnx --difficulty standard --perturbed
}

spread() {
  for set in {1..9}; do
    train tree-$set.json paper/$set --model tree
    score tree-$set tree-$set.json --episodes 100
  done
}

ablations() {
  echo "{extends: stepfield, watch: {loops: false}}" >no-loops.yaml
  score tree-no-loops tree-0.json --task no-loops.yaml --episodes 100
  train tree-unstuck.json paper/0 --model tree --without range_change --without stuck_steps
  score tree-unstuck tree-unstuck.json --episodes 100
  score tree-neither tree-unstuck.json --task no-loops.yaml --episodes 100
}

same_field() {
  helper field >field.csv
  ten_runs same 0 --field field.csv
  train tree-same.json same --model tree
  score same-tree tree-same.json --episodes 40
  for driver in forward expert; do score same-$driver $driver --field field.csv --episodes 40; done
}

ship() { cp map.onnx "$root/src/understudy/tasks/stepfield/pretrained.onnx"; }
