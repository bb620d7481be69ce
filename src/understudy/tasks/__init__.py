"""What each task adds to the loop: motions, expert, success and resets."""
