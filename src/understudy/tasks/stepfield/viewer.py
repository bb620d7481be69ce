"""The terrain window, its plane and its cells, as the report and rviz show them. Metres."""

from __future__ import annotations

import math
from typing import Iterator, Sequence

import numpy as np

from understudy.control.viewer import Drawing, SectionViewer
from understudy.messages import Features, Snapshot
from understudy.ros.view.markers import DISAGREEING, WHITE, Colour, Marker, marker, quad, text
from understudy.tasks.stepfield.features import TERRAIN_TOPIC
from understudy.tasks.stepfield.options import Terrain
from understudy.tasks.stepfield.terrain import CELLS, GRID, SUBCELLS, level_points, terrain_features

TESTED: Colour = (1, 0.9, 0.2, 1)
PLANE, POST, HOLE = (1, 1, 1, 0.22), (1, 0.5, 0.1, 1), (0.25, 0.6, 1, 1)
FULL_SHADE = 0.2
"""How far from the plane an obstacle lies when its cell has the deepest colour."""
SVG = (
    "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 330 324' text-anchor='middle' "
    "font-family='system-ui,Liberation Sans,sans-serif' font-size='10' fill='#1d2430'><style>"
    ".h{{font-size:14px;font-weight:700}}"
    ".tested{{fill:none;stroke:#1d2430;stroke-width:2}}</style>{}</svg>"
)
SQUARE = "x='2' y='2' width='96' height='96' rx='6'"
PARTS = {
    "height": ("m", "How far the {} cell's worst obstacle lies above the fitted plane"),
    "row": ("", "How far ahead the obstacle lies in the {} cell, from 0 (near) to 9"),
    "col": ("", "How far across the obstacle lies in the {} cell, from 0 (left) to 9"),
}
GLOSSARY = {
    "slope_forward": ("", "The fitted plane's rise per metre ahead"),
    "slope_left": ("", "The fitted plane's rise per metre to the left"),
    "offset": ("m", "The fitted plane's height at the robot's base"),
    "roll": ("rad", "The robot's roll, positive with its right side down"),
    "pitch": ("rad", "The robot's pitch, positive with its nose down"),
    "range_change": ("m", "The mean change in range since the step before"),
    "stuck_steps": ("steps", "For how long the range image has hardly changed"),
    **{
        f"{cell}_{part}": (unit, meaning.format(cell.replace("_", " ")))
        for cell in CELLS
        for part, (unit, meaning) in PARTS.items()
    },
}


class TerrainViewer(SectionViewer):
    """Each cell's worst obstacle, with the cells that a tree's rule tests marked."""

    name = "terrain"
    layout = "stepfield.rviz"
    topic = TERRAIN_TOPIC
    legend = "Yellow cells: in the rule. Heights in cm."
    glossary = GLOSSARY

    def drawing(self, snapshot: Snapshot, tested: Sequence[str]) -> Drawing:
        features = terrain_features(snapshot, self.settings)
        value = dict(zip(features.names, features.values))
        edges = np.linspace(*Terrain.required(self.settings).window.x, 7)
        parts = [
            f"<text transform='translate(18 {250 - 100 * index}) rotate(-90)'>{row}, "
            f"{edges[2 * index + 1]:.2f} m</text><text x='{80 + 100 * index}' y='315'>{side}</text>"
            for index, (row, side) in enumerate(cell.split("_") for cell in CELLS[::4])
        ]
        for index, (cell, seen) in enumerate(zip(CELLS, features.coverage)):
            row, column = divmod(index, 3)
            obstacle = (value[f"{cell}_{part}"] for part in ("row", "col", "height"))
            parts += [
                f"<g transform='translate({30 + 100 * column} {200 - 100 * row})'>",
                _cell(seen, *obstacle),
                f"<rect {SQUARE} class='tested'/>" * _is_tested(cell, tested),
                "</g>",
            ]
        roll, pitch = (round(math.degrees(value[angle])) for angle in ("roll", "pitch"))
        caption = (
            "The ground ahead, from above: each cell's worst obstacle, in cm above (orange) or "
            f"below (blue) the fitted plane. Roll {roll}°, pitch {pitch}°."
        )
        caption += " Outlined cells are in the rule." * any(_is_tested(c, tested) for c in CELLS)
        return Drawing(SVG.format("".join(parts)), caption)

    def markers(self, features: Features, tested: Sequence[str]) -> Iterator[Marker]:
        value = dict(zip(features.names, features.values))
        window = Terrain.required(self.settings).window

        def on_plane(row: float, column: float) -> np.ndarray:
            """Return the point so many subcells from the window's near left corner."""
            x = np.interp(row, (0, GRID), window.x)
            y = np.interp(column, (0, GRID), window.y[::-1])
            z = value["slope_forward"] * x + value["slope_left"] * y + value["offset"]
            return np.array([x, y, z])

        def outline(row: float, column: float, side: float) -> np.ndarray:
            turns = ((0, 0), (0, 1), (1, 1), (1, 0), (0, 0))
            return np.array([on_plane(row + side * r, column + side * c) for r, c in turns])

        yield marker("plane", Marker.TRIANGLE_LIST, PLANE, 1, quad(outline(0, 0, GRID)))
        for index, cell in enumerate(CELLS):
            row, column = (SUBCELLS * place for place in divmod(index, 3))
            edge, width = (TESTED, 0.016) if _is_tested(cell, tested) else (WHITE, 0.005)
            yield marker("grid", Marker.LINE_STRIP, edge, width, outline(row, column, SUBCELLS))
            if not features.coverage[index]:
                middle = on_plane(row + SUBCELLS / 2, column + SUBCELLS / 2)
                yield text("heights_cm", "unseen", DISAGREEING, middle)
                continue
            height = value[f"{cell}_height"]
            foot = on_plane(row + value[f"{cell}_row"] + 0.5, column + value[f"{cell}_col"] + 0.5)
            tip, colour = foot + np.array([0, 0, height]), HOLE if height < 0 else POST
            yield marker("obstacles", Marker.LINE_LIST, colour, 0.012, [foot, tip])
            yield marker("obstacles", Marker.SPHERE, colour, 0.035, at=tip)
            yield text("heights_cm", f"{100 * height:+.0f}", WHITE, np.maximum(foot, tip))

    def ignored(self, snapshot: Snapshot, stream: str) -> np.ndarray | None:
        """The points on the robot's own body."""
        if stream != Terrain.required(self.settings).stream:
            return None
        return np.isnan(level_points(snapshot, self.settings)[..., 2])


def _is_tested(cell: str, tested: Sequence[str]) -> bool:
    return any(feature.startswith(cell) for feature in tested)


def _cell(seen: float, row: float, column: float, height: float) -> str:
    """Return the SVG of one cell, 100 units square."""
    if not seen:
        return f"<rect {SQUARE} fill='#f4f6f9'/><text x='50' y='53'>not seen</text>"
    shade = "#2f74d0" if height < 0 else "#e8710a"
    depth = 0.05 + 0.5 * min(1, abs(height) / FULL_SHADE)
    y = 26 if row < SUBCELLS / 2 else 70  # In the half that the obstacle is not in.
    return (
        f"<rect {SQUARE} fill='{shade}' opacity='{depth:.2f}'/>"
        f"<circle cx='{7 + 9.55 * column:.0f}' cy='{93 - 9.55 * row:.0f}' r='5' fill='{shade}'/>"
        f"<text x='50' y='{y}' class='h'>{100 * height:+.1f}</text>"
        f"<text x='50' y='{y + 13}'>{seen:.0%} seen</text>"
    )
