"""A LoCoBot in its arena, in MuJoCo."""

import understudy.sim  # noqa: F401  It chooses the renderer, before MuJoCo loads.
