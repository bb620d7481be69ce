"""`understudy features`: the terrain features of one scan."""

from __future__ import annotations

from pathlib import Path
from typing import Tuple

from typer import Argument, Option
from typing_extensions import Annotated

from understudy.cli.options import Json
from understudy.cli.output import err, out, print_json, table
from understudy.errors import UnderstudyError

MAX_REACH = 1e7
"""How far from the origin a window may lie, in metres. Map coordinates stay within it."""

Limits = Annotated[
    Tuple[float, float, float, float],
    Option(metavar="XMIN XMAX YMIN YMAX", help="The ground to describe, in metres."),
]


def features(
    cloud: Annotated[
        Path, Argument(metavar="CLOUD", help="A PCD file in metres: level, x forward, z up.")
    ],
    window: Limits,
    json: Json = False,
) -> None:
    """Print the 30 terrain features of a level, z-up scan."""
    from understudy.perception.scans import read_scan
    from understudy.tasks.stepfield.options import Window
    from understudy.tasks.stepfield.terrain import CELLS, GROUND_NAMES, describe_ground

    x, y = window[:2], window[2:]
    if not all(-MAX_REACH <= low < high <= MAX_REACH for low, high in (x, y)):
        raise UnderstudyError(
            f"--window is XMIN XMAX YMIN YMAX, each minimum below its maximum and all within "
            f"±{MAX_REACH:,.0f} m, not {' '.join(f'{limit:g}' for limit in window)}"
        )
    scan = read_scan(cloud)
    try:
        ground = describe_ground(scan, Window(x=x, y=y))
    except UnderstudyError as error:
        raise UnderstudyError(f"{cloud}: {error}") from None

    unseen = [cell for cell, share in zip(CELLS, ground.coverage) if not share]
    if unseen:
        err.print(f"No point lies in {', '.join(unseen)}: a height of 0 there is not flat ground.")
    if json:
        print_json(dict(zip(GROUND_NAMES, ground.values)))
        return
    plane = [(name, f"{value:.4f}") for name, value in zip(GROUND_NAMES, ground.plane)]
    cells = [
        (cell, f"{row:g}", f"{col:g}", f"{height:+.4f}", f"{share:.0%}")
        for cell, (row, col, height), share in zip(CELLS, ground.obstacles, ground.coverage)
    ]
    out.print(table(("plane", "value"), plane))
    out.print()
    out.print(table(("cell", "row", "col", "height (m)", "seen"), cells))
