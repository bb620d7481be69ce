"""Following a track of dark tape on the floor, by camera."""
