# The stepfield section. scripts/reproduce reads this, and calls each of the parts.
parts=(episodes blind expert maps trees learners ablations ship)

few=(stepfield/0-9) some=(stepfield/{0-9,10-39}) many=(stepfield/{0-9,10-39,40-199})

blind() {
  score forward forward
  score straight straight
  score forward-perturbed forward --perturbed
}

episodes() {
  collect stepfield/0-9 --seed 0 --episodes 10
  collect stepfield/10-39 --seed 10 --episodes 30
  collect stepfield/40-199 --seed 40 --episodes 160
  collect stepfield/difficult --seed 5000 --episodes 20 --difficult
}

expert() { score expert expert; }

trees() {
  local pruned=(--model tree --min-leaf 25 --confidence 0.05)
  clone tree-10.json "${few[@]}" --model tree
  clone tree-pruned.json "${many[@]}" "${pruned[@]}"
  clone tree-cost.json "${many[@]}" map-dagger/round-1 "${pruned[@]}" --by-cost
  clone tree-unstuck.json "${many[@]}" map-dagger/round-1 "${pruned[@]}" --by-cost \
    --without range_change --without stuck_steps
}

learners() {
  clone tree-40.json "${some[@]}" --model tree
  for kind in forest svm bayes; do clone $kind.onnx "${some[@]}" --model $kind; done
}

maps() {
  clone map-200.onnx "${many[@]}" --model map
  dagger map-dagger.onnx "${many[@]}" --model map --start map-200.onnx \
    --seed 3000 --rounds 1 --episodes 500
  score map-dagger map-dagger.onnx
  score map-dagger-perturbed map-dagger.onnx --perturbed
}

ablations() {
  clone map-40.onnx "${some[@]}" --model map
  clone map-unmirrored.onnx "${some[@]}" --model map --no-mirror
  clone map-difficult.onnx "${some[@]}" stepfield/difficult --model map
}

ship() { cp map-dagger.onnx "$root/src/understudy/tasks/stepfield/pretrained.onnx"; }
