"""An elevation map of the lane, and the model input that is cut from it."""
