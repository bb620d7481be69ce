"""What a robot can know of a lane by piecing its range images together, step after step."""
