"""How rviz shows a pick."""

from understudy.control.viewer import SectionViewer


class PickViewer(SectionViewer):
    """A layout with room for both cameras, which looks at the floor within the arm's reach."""

    name = "pick"
    layout = "pick.rviz"
