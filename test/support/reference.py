"""The 30 terrain features computed the plain way, sharing no code with the product."""

import numpy as np
from scipy.stats import binned_statistic_2d


def plain_features(xyz, xmin, xmax, ymin, ymax):
    """Return name → value for N×3 points. Ties and points on subcell edges are left to chance."""
    x, y, z = np.asarray(xyz, float).T
    keep = (xmin <= x) & (x <= xmax) & (ymin <= y) & (y <= ymax) & np.isfinite(z)
    x, y, z = x[keep], y[keep], z[keep]
    a, b, c = np.linalg.lstsq(np.column_stack([x, y, np.ones(len(x))]), z, rcond=None)[0]
    means = binned_statistic_2d(x, y, z, bins=30, range=[(xmin, xmax), (ymin, ymax)]).statistic

    result = {"slope_forward": a, "slope_left": b, "offset": c}
    for i, distance in enumerate(["near", "mid", "far"]):
        for j, side in enumerate(["left", "centre", "right"]):
            seen = []
            for row, col in np.ndindex(10, 10):
                along, across = 10 * i + row, 29 - (10 * j + col)
                centre_x = xmin + (along + 0.5) * (xmax - xmin) / 30
                centre_y = ymin + (across + 0.5) * (ymax - ymin) / 30
                height = means[along, across] - (a * centre_x + b * centre_y + c)
                if not np.isnan(height):
                    seen.append((row, col, height))
            worst = max(seen, key=lambda each: abs(each[2]), default=(4.5, 4.5, 0))
            result.update(zip((f"{distance}_{side}_{n}" for n in ("row", "col", "height")), worst))
    return result
