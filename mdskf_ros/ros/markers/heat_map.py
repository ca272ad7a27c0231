"""A node's probability density as coloured tiles on the floor."""

import numpy as np
from visualization_msgs.msg import Marker

from mdskf_ros.core.report import Density
from mdskf_ros.ros.markers import style
from mdskf_ros.ros.markers.canvas import Canvas

MAX_TILES = 2500
DECADES = 4
_THICKNESS = 0.01


def draw_heat_map(canvas: Canvas, density: Density) -> None:
    """The colour is logarithmic, so that a weak second mode shows. Too many cells are merged, four at a time."""
    mass, cell, edge = density.mass, density.cell, density.corner - density.cell / 2
    if not mass.size or not mass.max() > 0:
        return
    while np.count_nonzero(shown := mass > mass.max() * 10.0**-DECADES) > MAX_TILES:
        even = np.pad(mass, [(0, side % 2) for side in mass.shape])
        mass, cell = even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2], 2 * cell
    centres = edge + cell * (np.argwhere(shown) + 0.5)
    points = np.column_stack((centres, np.full(len(centres), -_THICKNESS)))
    colors = style.shades(style.HEAT, 1 + np.log10(mass[shown] / mass.max()) / DECADES)
    canvas.shapes("density", Marker.CUBE_LIST, points, colors, cell, cell, _THICKNESS)
