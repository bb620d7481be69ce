"""From sensor messages to model inputs."""
