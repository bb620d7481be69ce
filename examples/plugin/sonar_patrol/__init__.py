"""An example plug-in for Understudy: a sonar, a task and a policy."""
