"""The stepfield's own nodes."""

import understudy.ros.nodes  # noqa: F401 - it ends a node quietly if interrupted while importing
