"""The tracker's markers. Each namespace can be switched off in RViz."""

from collections.abc import Sequence

import numpy as np
from std_msgs.msg import Header
from visualization_msgs.msg import Marker

from mdskf_ros.core import Estimate, Status
from mdskf_ros.core.arrays import Floats, Indices, Mask
from mdskf_ros.core.report import Density, LinkStates
from mdskf_ros.core.site import Site
from mdskf_ros.ros.conversions import in_3d
from mdskf_ros.ros.markers import style
from mdskf_ros.ros.markers.canvas import UNIT_CIRCLE, Canvas, Color
from mdskf_ros.ros.markers.heat_map import draw_heat_map
from mdskf_ros.ros.markers.trails import Trails

# Beyond these counts detail is unreadable, and drawing it would take time from tracking.
MAX_DETAILED = 100
MAX_ELLIPSES = 40
MAX_LINKS = 1000
_LINKS_AT_FULL_STRENGTH = 150

# Standard deviations that hold 95% in two dimensions and in one.
_ELLIPSE_SIGMAS = 2.448
_HEIGHT_SIGMAS = 1.96

_STATUS_COLORS = np.array([style.STATUS.get(status, (0, 0, 0, 0)) for status in sorted(Status)])


class MarkerView:
    """Draws one estimate after another. Every frame is complete, so RViz may join at any time."""

    def __init__(self) -> None:
        self._canvas = Canvas()
        self.forget()

    def forget(self) -> None:
        """Drop the trails, as after a reset."""
        self._trails = Trails()
        self._dot = 0.0

    def draw(self, estimate: Estimate, site: Site, links: LinkStates, density: Density | None, header: Header) -> bytes:
        """A MarkerArray, ready to publish."""
        rows = np.flatnonzero(estimate.status_codes != Status.LOST)
        ids = [estimate.ids[row] for row in rows.tolist()]
        status, positions = estimate.status_codes[rows], in_3d(estimate.positions[rows])
        beacons = in_3d(site.beacons + site.origin)
        self._choose_size(beacons, positions, len(estimate.ids))

        if density is not None:
            draw_heat_map(self._canvas, density)
        self._draw_links(links, (*site.beacon_ids, *ids), np.vstack((beacons, positions)))
        self._draw_beacons(site.beacon_ids, beacons)
        self._canvas.shapes("nodes", Marker.SPHERE_LIST, positions, _STATUS_COLORS[status], *[self._dot] * 3)
        widest = np.argsort(estimate.covariances[rows, 0, 0] + estimate.covariances[rows, 1, 1])[-MAX_ELLIPSES:]
        covariances = in_3d(estimate.covariances[rows[widest]])
        self._draw_ellipses(positions[widest], covariances, status[widest])
        self._draw_height_bars(positions[widest], covariances, status[widest], estimate.height_ambiguous[rows[widest]])
        if len(ids) <= MAX_DETAILED:
            self._draw_labels("node_labels", list(map(_label, ids, status.tolist())), positions, style.LABEL)
            unambiguous = np.flatnonzero(status != Status.AMBIGUOUS).tolist()
            self._trails.draw(
                self._canvas, estimate.time, ((ids[k], positions[k].tolist()) for k in unambiguous), self._dot
            )
        return self._canvas.frame(header)

    def _choose_size(self, beacons: Floats, positions: Floats, nodes: int) -> None:
        if len(beacons) > 1:
            self._dot = style.dot_size(beacons, nodes)
        else:  # The nodes' own span changes all the time, and the dots should not pulse with it.
            wanted = style.dot_size(positions, nodes)
            self._dot = self._dot if wanted / 2 < self._dot < wanted * 2 else wanted

    def _draw_beacons(self, ids: Sequence[str], positions: Floats) -> None:
        self._canvas.shapes("beacons", Marker.CUBE_LIST, positions, style.BEACON, *[1.3 * self._dot] * 3)
        if len(ids) <= MAX_DETAILED:
            raised = positions[positions[:, 2] != 0]
            poles = np.stack((raised, raised * (1, 1, 0)), axis=1)
            self._canvas.lines("beacons", poles, style.BEACON_POLE, self._dot / 6)
            self._draw_labels("beacon_labels", ids, positions, style.BEACON)

    def _draw_labels(self, namespace: str, texts: Sequence[str], positions: Floats, color: Color) -> None:
        # Raised and set back, a label clears its node both from above and from the side.
        for text, point in zip(texts, (positions + self._dot * np.array([0, 1.8, 1.6])).tolist(), strict=True):
            self._canvas.text(namespace, text, point, color, 1.7 * self._dot)

    def _draw_links(self, links: LinkStates, ids: Sequence[str], positions: Floats) -> None:
        """Those of the links whose ends are both among the `ids`."""
        row_of = {name: row for row, name in enumerate(ids)}
        rows = np.array([row_of.get(name, -1) for name in links.ids], int)
        ends = rows[np.column_stack((links.sources, links.targets))]
        shown = np.flatnonzero(ends.min(axis=1) >= 0)
        shown = shown[:: -(-len(shown) // MAX_LINKS) or 1]
        colors = style.shades(style.CLEAR_TO_BLOCKED, np.nan_to_num(links.nlos_probability[shown]))
        colors[:, 3] /= max(len(shown) / _LINKS_AT_FULL_STRENGTH, 1) ** 0.5
        self._canvas.lines("links", positions[ends[shown]], colors.repeat(2, axis=0), self._dot / 10)

    def _draw_ellipses(self, positions: Floats, covariances: Floats, status: Indices) -> None:
        variances, axes = np.linalg.eigh(covariances[:, :2, :2])
        half_axes = axes * _ELLIPSE_SIGMAS * np.sqrt(variances.clip(0))[:, None, :]
        outlines = positions[:, None] + np.zeros_like(UNIT_CIRCLE)
        outlines[..., :2] += UNIT_CIRCLE[:, :2] @ half_axes.transpose(0, 2, 1)
        for code, color in style.STATUS.items():
            self._canvas.loops("covariances", outlines[status == code], color, self._dot / 8)

    def _draw_height_bars(self, positions: Floats, covariances: Floats, status: Indices, mirrored: Mask) -> None:
        reach = _HEIGHT_SIGMAS * np.sqrt(covariances[:, 2, 2:].clip(0)) * (0, 0, 1)
        bars, tall = np.stack((positions - reach, positions + reach), axis=1), reach[:, 2] > 0
        colors = np.where(mirrored[:, None], style.MIRRORED_HEIGHT, _STATUS_COLORS[status])
        self._canvas.lines("covariances", bars[tall], colors[tall].repeat(2, axis=0), self._dot / 8)


def _label(name: str, code: int) -> str:
    return name if code == Status.TRACKED else f"{name} ({Status(code).name.lower()})"
