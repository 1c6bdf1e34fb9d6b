"""From pictures to the content of a calibration file, with a report on the way."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import Pipeline, Status
from . import _geometry as geometry
from ._camera import Board, Camera, calibrate_camera, channels, most_miss, read_picture
from ._camera_file import read_cameras
from ._geometry import LEAST_BOARDS, Array, CalibrationError, Stripe

DOUBTFUL_FOCAL_SHARE = 0.01
LEAST_TILT_DEGREES = 10
# A given camera may miss the marks by this many times as much as a fitted one, and always by these pixels.
MOST_MISS_RATIO, ANY_MISS_PIXELS = 3, 0.3
# A stripe lies on the board's margin at most, which reaches this share of the pattern's size beyond it.
WIDEST_MARGIN = 0.6
LEAST_STRIPE_SHARE = 0.2  # of the lines that cross the pattern
MOST_ERROR_RATIO = 1.5  # of a centre's error to the median in its picture
LEAST_STRIPE_GAIN = 1.05  # over the board's white


class View(NamedTuple):
    name: str
    marks: Array  # in pixels; NaN where the stripe disturbs them
    centres: list[Array]  # likewise, for each trace


class Pictures:
    """Reads pictures, which must all have one size."""

    def __init__(self, first: Path) -> None:
        self._first, self._shape = first, read_picture(first).shape
        self.size = (self._shape[1], self._shape[0])

    def read(self, path: Path) -> Array:
        picture = read_picture(path)
        if picture.shape != self._shape:
            raise CalibrationError(f"{path}: it differs from {self._first} in its size or in having colour")
        return picture


def _leave_out(name: object, reason: str) -> None:
    print(f"left out {name}: {reason}")


def _need_enough(found: Sequence[object], what: str, advice: str) -> None:
    if len(found) < LEAST_BOARDS:
        raise CalibrationError(f"{what} in {len(found)} pictures, and it takes {LEAST_BOARDS}; {advice}")


def _centres(records: Array, marks: Array, axis: str) -> Array:
    """The trusted centres in the lines that cross the pattern. The stripe may lie on the margin beside it."""
    span = marks[:, 1 if axis == "rows" else 0]
    is_trusted = np.isin(records["status"], (Status.OK, Status.SATURATED))
    kept = records[is_trusted & (records["line"] >= span.min()) & (records["line"] <= span.max())]
    if len(kept):  # the edge of a square pulls a centre aside, and its error shows that
        kept = kept[kept["center_err"] <= MOST_ERROR_RATIO * np.median(kept["center_err"])]
    return np.column_stack([kept["center"], kept["line"]])[:, :: 1 if axis == "rows" else -1]


def _is_lasers_light(picture: Array, marks: Array, centres: Array, asked: Namespace) -> bool:
    """In a picture without a stripe, the line that is found is an edge, or something behind the board."""
    low, high = marks.min(0), marks.max(0)
    across = 0 if asked.axis == "rows" else 1
    beyond = np.abs(centres[:, across] - (low + high)[across] / 2) / (high - low)[across] - 0.5
    near = centres[beyond <= WIDEST_MARGIN].round().astype(int)
    if len(near) < LEAST_STRIPE_SHARE * (high - low)[1 - across]:
        return False
    if asked.unlit:
        return True
    levels = channels(picture).max(0)
    (left, top), (right, bottom) = low.astype(int), high.astype(int)
    white = np.percentile(levels[top:bottom, left:right], 75)
    brightest = np.percentile(levels[near[:, 1], near[:, 0]], 90)
    return bool(brightest >= min(LEAST_STRIPE_GAIN * white, levels.max()))


def _clear_of_stripe(marks: Array, centres: Array) -> Array:
    """Without the marks that the stripe touches, unless too few would be left."""
    spacing = np.median(np.linalg.norm(np.diff(marks, axis=0), axis=1))
    is_touched = (np.linalg.norm(marks[:, None] - centres, axis=2) < spacing / 2).any(1)
    return np.where(is_touched[:, None], np.nan, marks) if is_touched.mean() < 0.5 else marks


def _traces(records: Array, picture: Array, marks: Array, asked: Namespace) -> list[Array]:
    """Each trace's centres on the board. A picture that lacks a trace does not show which is which."""
    traces = [records[records["peak"] == number] for number in range(asked.traces)]
    has_all = all((trace["status"] != Status.NO_PEAK).any() for trace in traces)
    found = [_centres(trace, marks, asked.axis) for trace in traces]
    return [own if has_all and _is_lasers_light(picture, marks, own, asked) else own[:0] for own in found]


def _views(asked: Namespace, board: Board, pictures: Pictures) -> list[View]:
    views = []
    with Pipeline(
        backend="cpu",
        scene="stripe",
        axis=asked.axis,
        laser=asked.laser,
        pairs="on-off" if asked.unlit else None,
        traces=asked.traces if asked.traces > 1 else None,
    ) as finder:
        for paths in zip(asked.pictures, *([asked.unlit] if asked.unlit else [])):
            frames = np.stack([pictures.read(path) for path in paths])
            marks = board.find(frames[-1])
            if marks is None:
                _leave_out(paths[-1], "the board was not found")
                continue
            centres = _traces(finder.measure(frames), frames[0], marks, asked)
            # In colour, the board is found in a channel that the laser leaves dark.
            if not asked.unlit and not asked.laser:
                marks = _clear_of_stripe(marks, np.concatenate(centres))
            views.append(View(str(paths[0]), marks, centres))
    _need_enough(views, "the board was found", "its size counts the inner corners, or the circles")
    return views


def _camera(board: Board, views: Sequence[View], size: tuple[int, int]) -> Camera:
    fit = calibrate_camera(board, [view.marks for view in views], size)
    if fit.tilt < LEAST_TILT_DEGREES or not fit.doubt <= DOUBTFUL_FOCAL_SHARE:
        cause = (
            f"the boards' tilts differ by {fit.tilt:.1f} degrees at most"
            if fit.tilt < LEAST_TILT_DEGREES
            else f"the focal length has a standard error of {fit.doubt:.1%}"
        )
        raise CalibrationError(
            f"these pictures do not fix the camera, since {cause}: add some with the board large "
            "in the picture and tilted by 20 to 40 degrees to the left, the right, up and down, "
            "or give --camera"
        )
    print(f"focal length: {fit.camera.matrix[0, 0]:.1f} pixels, with a standard error of {fit.doubt:.2%}")
    return fit.camera


def _given_camera(
    path: Path, readings: Sequence[Camera], board: Board, views: Sequence[View], size: tuple[int, int]
) -> Camera:
    """The reading of a camera file that fits the boards."""
    misses = [np.median([camera.place(board, view.marks)[1] for view in views]) for camera in readings]
    # A few boards tell how well their marks can be fitted.
    possible = calibrate_camera(board, [view.marks for view in views[:: 1 + len(views) // 20]], size).miss
    if min(misses) > max(MOST_MISS_RATIO * possible, ANY_MISS_PIXELS):
        raise CalibrationError(
            f"{path}: its camera misses the boards' marks by {min(misses):.2f} pixels, "
            f"where {possible:.2f} can be had, so it is of another lens, focus or lens model; "
            "leave out --camera to calibrate it anew"
        )
    return readings[int(np.argmin(misses))]


def _placed_boards(board: Board, camera: Camera, views: Sequence[View]) -> list[tuple[View, Array]]:
    """The views whose marks the camera hits, each with its board's plane."""
    places = [camera.place(board, view.marks) for view in views]
    misses = [miss for _, miss in places]
    print(
        f"camera: it misses the marks of {len(views)} boards by {np.median(misses):.2f} pixels rms (median)"
    )
    boards = []
    for view, (marks, miss) in zip(views, places):
        if miss > most_miss(misses):
            _leave_out(view.name, f"the camera misses its marks by {miss:.1f} pixels")
        else:
            boards.append((view, geometry.fit_flat(marks.reshape(-1, 3))))
    return boards


def _stripes(camera: Camera, boards: Sequence[tuple[View, Array]], trace: int) -> list[Stripe]:
    stripes, unlit = [], []
    for view, flat in boards:
        rays = camera.rays(view.centres[trace]) if len(view.centres[trace]) else np.empty((0, 3))
        kept = geometry.straight_part(rays[:, :2] * np.diag(camera.matrix)[:2])
        if kept is None:
            unlit.append(view.name)
        else:
            stripes.append(Stripe(view.name, rays[kept], flat))
    fixed = {stripe.name for stripe in stripes if geometry.keeps_its_pixels(stripe, stripes)}
    stripes, unlit = [stripe for stripe in stripes if stripe.name not in fixed], unlit + sorted(fixed)
    if unlit:
        print(f"without a straight stripe, and so of use to the camera alone: {', '.join(unlit)}")
    _need_enough(stripes, "a stripe was found on the board", "check --axis and --laser")
    return stripes


def _plane(found: Sequence[Stripe]) -> dict[str, Any]:
    stripes = geometry.agreeing(found)
    if 2 * sum(len(stripe.rays) for stripe in stripes) <= sum(len(stripe.rays) for stripe in found):
        raise CalibrationError(
            "most of the stripes share no plane: keep the laser still, and check --axis and --laser"
        )
    geometry.check_spread(stripes)
    plane = geometry.plane_through(stripes)
    for stripe in found:
        if not any(stripe is kept for kept in stripes):
            off = geometry.rms(geometry.distances(stripe.points, plane))
            _leave_out(stripe.name, f"its stripe is {off:.2f} mm from the others' plane")
    points = np.concatenate([stripe.points for stripe in stripes])
    flatness, errors = geometry.rms(geometry.distances(points, plane)), geometry.errors_left_out(stripes)
    print(
        f"plane: {flatness:.3f} mm rms over {len(points)} points on {len(stripes)} boards, "
        f"at z from {points[:, 2].min():.0f} to {points[:, 2].max():.0f} mm\n"
        f"a board left out of the fit is measured {np.median(errors):.2f} mm rms from its place "
        f"(the median board; the worst: {max(errors):.2f} mm)"
    )
    return {"plane": plane.tolist(), "plane_rms": flatness, "left_out_rms": float(np.median(errors))}


def _planes(camera: Camera, boards: Sequence[tuple[View, Array]], traces: int) -> dict[str, Any]:
    if traces == 1:
        return _plane(_stripes(camera, boards, 0))
    planes = []
    for trace in range(traces):
        print(f"trace {trace}:")
        planes.append(_plane(_stripes(camera, boards, trace)))
    worst = {name: max(each[name] for each in planes) for name in ("plane_rms", "left_out_rms")}
    return {"planes": [each["plane"] for each in planes], **worst}


def _motion(asked: Namespace, board: Board, camera: Camera, pictures: Pictures) -> dict[str, Any]:
    boards = []
    for path in asked.conveyor or asked.turntable or []:
        pixels = board.find(pictures.read(path))
        if pixels is None:
            raise CalibrationError(f"{path}: the board was not found")
        boards.append(camera.place(board, pixels)[0])
    if asked.conveyor:
        return {"step": (geometry.conveyor_direction(boards) * asked.step).tolist()}
    if asked.turntable:
        axis, point = geometry.turntable_axis(boards)
        return {"turn": {"axis": axis.tolist(), "point": point.tolist(), "degrees": asked.degrees}}
    return {}


def calibrate(asked: Namespace) -> dict[str, Any]:
    columns, rows = asked.circles or asked.chessboard
    board = Board(bool(asked.circles), columns, rows, asked.spacing)
    pictures = Pictures(asked.pictures[0])
    given = read_cameras(asked.camera, pictures.size) if asked.camera else None
    views = _views(asked, board, pictures)
    camera = (
        _given_camera(asked.camera, given, board, views, pictures.size)
        if given
        else _camera(board, views, pictures.size)
    )
    return {
        "image_size": pictures.size,
        "camera_matrix": camera.matrix.tolist(),
        "distortion": camera.distortion.tolist(),
        **_planes(camera, _placed_boards(board, camera, views), asked.traces),
        **_motion(asked, board, camera, pictures),
    }
