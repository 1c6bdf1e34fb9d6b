"""Stripes, planes and motion in the camera's frame. A plane is [a, b, c, d] with a unit normal."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

LEAST_BOARDS = 3
LEAST_STRIPE_POINTS = 20
GUESSES = 300
OUTLIER_FACTOR = 4.5  # times the median distance: three standard deviations of a normal distribution
# Distances below these are never outliers, however small the others are.
STRAIGHT_PIXELS = 0.3
FLAT_SHARE_OF_DEPTH = 2e-4
# A stripe whose centres lie further than this from a straight line is something else.
CROOKED_PIXELS = 1.5
FURTHEST_SHARE_OF_DEPTH = 4e-3  # a stripe further than this from a plane is never in it
SAME_SIGHT, OTHER_DEPTH_SHARE = 8e-4, 0.05  # the first is in radians
LEAST_BASELINE_SHARE = 0.01  # of the depth, from the camera to the laser's plane


class CalibrationError(Exception):
    """The message is for the user."""


@dataclass
class Stripe:
    """The laser's line on one board."""

    name: str
    rays: Array  # (n, 3), with Z = 1
    board: Array  # the board's plane

    def on(self, plane: Array) -> Array:
        points: Array = self.rays * (-plane[3] / (self.rays @ plane[:3]))[:, None]
        return points

    @property
    def points(self) -> Array:
        return self.on(self.board)


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def distances(points: Array, plane: Array) -> Array:
    found: Array = np.abs(points @ plane[:-1] + plane[-1])
    return found


def fit_flat(points: Array) -> Array:
    """The least-squares plane through points in space, or the line through points in a plane."""
    middle = points.mean(0)
    normal = np.linalg.eigh((points - middle).T @ (points - middle))[1][:, 0]
    flat: Array = np.append(normal, -normal @ middle)
    return -flat if flat[-1] > 0 else flat


def straight_part(pixels: Array) -> Array | None:
    """Which of the undistorted centres lie on the line that most of them share, if there is one."""
    if len(pixels) < LEAST_STRIPE_POINTS:
        return None
    random = np.random.default_rng(0)
    pairs = pixels[np.array([random.choice(len(pixels), 2, replace=False) for _ in range(GUESSES)])]
    normals = (pairs[:, 1] - pairs[:, 0])[:, ::-1] * [1, -1]
    misses = np.abs(normals @ pixels.T - np.sum(normals * pairs[:, 0], 1, keepdims=True))
    line = fit_flat(pairs[np.argmin(np.median(misses, 1) / np.linalg.norm(normals, axis=1))])
    for _ in range(3):
        off = distances(pixels, line)
        kept: Array = off <= max(OUTLIER_FACTOR * float(np.median(off)), STRAIGHT_PIXELS)
        line = fit_flat(pixels[kept])
    return kept if kept.sum() >= LEAST_STRIPE_POINTS and rms(off[kept]) <= CROOKED_PIXELS else None


def plane_through(stripes: Sequence[Stripe]) -> Array:
    return fit_flat(np.concatenate([stripe.points for stripe in stripes]))


def keeps_its_pixels(stripe: Stripe, others: Sequence[Stripe]) -> bool:
    """A stripe moves with the board's distance. A line that does not is something behind the board."""
    line = fit_flat(stripe.rays[:, :2])
    return any(
        np.median(distances(other.rays[:, :2], line)) < SAME_SIGHT
        and rms(distances(other.points, stripe.board)) > OTHER_DEPTH_SHARE * other.points[0, 2]
        for other in others
    )


def agreeing(stripes: Sequence[Stripe]) -> list[Stripe]:
    """The stripes in the plane that holds the most of their points."""
    # A stripe is straight, so its ends stand for it.
    ends = np.array([stripe.points[[0, -1]] for stripe in stripes])
    lengths = np.array([len(stripe.rays) for stripe in stripes])
    depth = float(np.median(np.abs(ends[..., 2])))
    furthest = FURTHEST_SHARE_OF_DEPTH * depth

    def misses(plane: Array) -> Array:
        found: Array = np.sqrt(np.mean(np.square(distances(ends, plane)), axis=1))
        return found

    def loss(plane: Array) -> float:
        return float(lengths @ np.minimum(misses(plane), furthest))

    random = np.random.default_rng(0)
    picks = (random.choice(len(ends), 2, replace=False) for _ in range(GUESSES))
    plane = min((fit_flat(ends[pick].reshape(-1, 3)) for pick in picks), key=loss)
    for _ in range(3):
        off = misses(plane)
        near = np.sort(off[off <= furthest])
        if len(near) < LEAST_BOARDS:
            return []
        # Two stripes fit their own plane, so the one that decides is a third at least.
        typical = near[max(len(near) // 2, 2)]
        kept = off <= np.clip(OUTLIER_FACTOR * typical, FLAT_SHARE_OF_DEPTH * depth, furthest)
        plane = fit_flat(ends[kept].reshape(-1, 3))
    return [stripe for stripe, is_kept in zip(stripes, kept) if is_kept]


def check_spread(stripes: Sequence[Stripe]) -> None:
    """Stripes along one line leave the plane free to turn. A plane through the camera gives no depth."""
    points = np.concatenate([stripe.points for stripe in stripes])
    thickness, width, length = np.sqrt(np.abs(np.linalg.eigvalsh(np.cov(points.T))))
    baseline = abs(fit_flat(points)[3]) / np.median(points[:, 2])
    if width < 10 * thickness or width < 0.02 * length or baseline < LEAST_BASELINE_SHARE:
        raise CalibrationError(
            "the stripes fix no plane: hold the board nearer and further, and check --axis and --laser"
        )


def errors_left_out(stripes: Sequence[Stripe]) -> list[float]:
    """For each board, the rms distance from it of its stripe, as measured with the plane of the others."""
    return [
        rms(distances(stripe.on(plane_through([*stripes[:i], *stripes[i + 1 :]])), stripe.board))
        for i, stripe in enumerate(stripes)
    ]


def conveyor_direction(boards: Sequence[Array]) -> Array:
    """The way that a board's marks travel."""
    way: Array = boards[-1].mean((0, 1)) - boards[0].mean((0, 1))
    if np.linalg.norm(way) < np.linalg.norm(boards[0][0, 1] - boards[0][0, 0]) / 2:
        raise CalibrationError("--conveyor: the board has hardly moved from the first picture to the last")
    return way / float(np.linalg.norm(way))


def _numbered_like(marks: Array, earlier: Array) -> Array:
    """A board is symmetric, so its marks may have been found from any corner."""
    grids = [marks, marks.transpose(1, 0, 2)] if marks.shape[0] == marks.shape[1] else [marks]
    orders = [grid[::down, ::across] for grid in grids for down in (1, -1) for across in (1, -1)]
    return min(orders, key=lambda order: float(np.var(order - earlier, axis=(0, 1)).sum()))


def turntable_axis(boards: Sequence[Array]) -> tuple[Array, Array]:
    """The axis about which a board's marks, (rows, columns, 3), turn right-handed, and a point on it."""
    turned = [boards[0]]
    for marks in boards[1:]:
        turned.append(_numbered_like(marks, turned[-1]))
    paths = np.array(turned).reshape(len(turned), -1, 3)
    before, after = paths[:-1].reshape(-1, 3), paths[1:].reshape(-1, 3)
    # Each mark moves at right angles to the axis, along a chord whose bisector meets the axis.
    chords, middles = after - before, (after + before) / 2
    spreads, directions = np.linalg.eigh(chords.T @ chords)
    if not spreads[1] > max(25 * spreads[0], 1e-4 * spreads[2]):
        raise CalibrationError("--turntable: the pictures fix no axis; take more, 10 to 30 degrees apart")
    axis, across = directions[:, 0], directions[:, 1:]
    offsets = np.linalg.lstsq(chords @ across, np.sum(chords * (middles - middles.mean(0)), 1), rcond=None)[0]
    point = middles.mean(0) + across @ offsets
    return axis * np.sign(np.cross(middles - point, chords).sum(0) @ axis), point
