"""What is particular to each shipped robot. The core imports none of it."""
