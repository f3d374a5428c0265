"""Names beside points, placed so that none covers another name or a point."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from reports.figures.canvas import INK, LABEL_PT, MOST_NAMES, short

_POINT_RADIUS_PT = 4.5
_PADDING_PT = 1.2
_ANGLES = np.radians([45, 135, -45, -135, 0, 180, 90, -90, 22, 158, -22, -158, 68, 112, -68, -112])
_DISTANCES_PT = np.r_[6:60:6, 60:260:12]
_NEEDS_LEADER_PT = 10


def name_points(axes: Axes, xy: np.ndarray, names: Sequence[str]) -> None:
    """With their names, or where there are many with numbers and a key.

    Call it when all else is drawn: it fixes the axes' limits.
    """
    names = [short(name) for name in names]
    if len(names) <= MOST_NAMES:
        _label_points(axes, xy, names)
        return
    numbers = [str(number) for number in range(1, len(names) + 1)]
    for x, lines, side in ((1.05, numbers, "right"), (1.06, names, "left")):
        key = "\n".join(lines)
        axes.text(
            x, 1, key, transform=axes.transAxes, ha=side, va="top", size=LABEL_PT, linespacing=1.2
        )
    _label_points(axes, xy, numbers)


def _label_points(axes: Axes, xy: np.ndarray, names: Sequence[str]) -> None:
    """Each name takes the nearest free place, with a line to its point where there is doubt."""
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    pt = axes.figure.dpi / 72
    points = axes.transData.transform(xy)
    frame = axes.get_window_extent().extents
    taken = np.hstack([points - _POINT_RADIUS_PT * pt, points + _POINT_RADIUS_PT * pt])
    distances = np.repeat(_DISTANCES_PT, len(_ANGLES))
    directions = np.tile(np.c_[np.cos(_ANGLES), np.sin(_ANGLES)], (len(_DISTANCES_PT), 1))
    leaders = np.empty((0, 2))
    curves = _along_lines(axes)
    to_data = axes.transData.inverted().transform

    for index in _most_crowded_first(points, 25 * pt):
        text = axes.text(
            0, 0, names[index], ha="center", va="center", size=LABEL_PT, color=INK, zorder=5
        )
        half = np.array(text.get_window_extent().size) / 2 + _PADDING_PT * pt
        anchors = points[index] + directions * distances[:, None] * pt
        centres = anchors + half * directions / np.abs(directions).max(1, keepdims=True)
        boxes = np.hstack([centres - half, centres + half])
        paths = np.linspace(points[index], anchors, 12, axis=1)[:, 1:]
        outside = (boxes[:, :2] < frame[:2]).any(1) | (boxes[:, 2:] > frame[2:]).any(1)
        others = np.delete(points, index, axis=0)
        # A name next to another point would be read as that point's.
        misleading = _inside(others, boxes + np.array([-7, -7, 7, 7]) * pt).sum(0) > 0
        # So would one that is nearer to another point, whatever its line says.
        gaps = np.linalg.norm(centres[:, None] - points, axis=-1)
        wrong_side = gaps.min(1) < gaps[:, index]
        crossed = _inside(paths.reshape(-1, 2), taken[len(points) :]).any(1)
        penalty = (
            1e6 * _overlapping(boxes, taken).any(1)
            + 1e4 * outside
            + 60 * (crossed.reshape(len(boxes), -1).any(1) | _inside(leaders, boxes).any(0))
            + 20 * misleading
            + 40 * wrong_side
            + 25 * _inside(curves, boxes).any(0)
            + distances
        )
        best = int(penalty.argmin())
        text.set_position(tuple(to_data(centres[best])))
        taken = np.vstack([taken, boxes[best]])
        if distances[best] > _NEEDS_LEADER_PT or misleading[best]:
            line = to_data([points[index], anchors[best]])
            axes.plot(*line.T, color=INK, lw=0.5, zorder=2)
            leaders = np.vstack([leaders, paths[best]])


def _along_lines(axes: Axes) -> np.ndarray:
    """Points along the plot's lines and error bars, in pixels."""
    lines = [
        line.get_transform().transform(line.get_path().vertices)
        for line in axes.lines
        if line.get_linestyle() != "None"
    ]
    for bars in axes.findobj(LineCollection):
        lines += map(axes.transData.transform, bars.get_segments())
    points = [np.empty((0, 2))]
    for corners in lines:
        travelled = np.r_[0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()]
        stops = np.linspace(0, travelled[-1], int(travelled[-1] / 16) + 2)
        points.append(np.column_stack([np.interp(stops, travelled, part) for part in corners.T]))
    return np.vstack(points)


def _most_crowded_first(points: np.ndarray, reach: float) -> np.ndarray:
    neighbours = (np.linalg.norm(points[:, None] - points, axis=-1) < reach).sum(1)
    return np.argsort(-neighbours, kind="stable")


def _overlapping(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Boxes are rows of left, bottom, right, top."""
    return (
        (boxes[:, None, 0] < others[:, 2])
        & (boxes[:, None, 1] < others[:, 3])
        & (boxes[:, None, 2] > others[:, 0])
        & (boxes[:, None, 3] > others[:, 1])
    )


def _inside(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    return _overlapping(np.hstack([points, points]), boxes)
