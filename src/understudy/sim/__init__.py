"""Running the loop on a simulated robot. Only `sim.mujoco` needs MuJoCo."""
