"""The shipped tasks, each in a package of its own. The core imports none of them."""
