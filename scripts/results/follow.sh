# The follow section. scripts/reproduce reads this, and calls each of the parts.
parts=(five_minutes drivers perturbed)

five_minutes() {
  collect laps --task follow --episodes 9
  clone follow.onnx laps --model resnet18
}

drivers() {
  score expert expert --task follow --episodes 50
  score centroid centroid --task follow --episodes 50
}

perturbed() {
  score follow-perturbed follow.onnx --perturbed --episodes 30
}
