"""The courses of `navigate`, and the world that judges a run on one."""
