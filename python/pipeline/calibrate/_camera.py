"""What OpenCV does: pictures, boards and the camera's model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ._geometry import LEAST_BOARDS, OUTLIER_FACTOR, Array, CalibrationError, rms

GOOD_MARK_PIXELS = 0.5
WORST_MARK_PIXELS = 3.0
LEAST_MARK_NOISE = 0.05  # pixels; marks that fit better still share the errors of their finder


def read_picture(path: Path) -> Array:
    """Gray or RGB as it is stored: the library applies no orientation tag either."""
    stored = np.fromfile(path, np.uint8)
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR | cv2.IMREAD_IGNORE_ORIENTATION
    picture = cv2.imdecode(stored, flags) if stored.size else None
    if picture is None:
        raise CalibrationError(f"{path}: it is no picture that OpenCV reads")
    return picture if picture.ndim == 2 else np.ascontiguousarray(picture[..., 2::-1])


def channels(picture: Array) -> Array:
    """With the channels as the first axis, over which NumPy reduces many times faster than over the last."""
    return np.ascontiguousarray(np.moveaxis(np.atleast_3d(picture), 2, 0))


def is_picture(path: Path) -> bool:
    return path.is_file() and not path.name.startswith(".") and cv2.haveImageReader(str(path))


@dataclass
class Board:
    has_circles: bool
    columns: int
    rows: int
    spacing: float

    @property
    def marks(self) -> Array:
        """In the board's own frame, in millimetres."""
        y, x = np.mgrid[: self.rows, : self.columns].reshape(2, -1) * self.spacing
        return np.stack([x, y, 0 * x], 1).astype(np.float32)

    def find(self, picture: Array) -> Array | None:
        """The marks' pixels. The darkest colour is the one that a laser disturbs least."""
        gray = channels(picture).min(0).astype(np.float32)
        levels = (gray * (255 / max(float(np.percentile(gray, 99)), 1e-30))).clip(0, 255).astype(np.uint8)
        size = (self.columns, self.rows)
        if self.has_circles:
            # OpenCV's default passes over circles of more than 80 pixels across.
            blobs = cv2.SimpleBlobDetector.Params()
            blobs.maxArea = gray.size / (self.columns * self.rows)
            finder = cv2.SimpleBlobDetector.create(blobs)
            found, pixels = cv2.findCirclesGrid(
                levels, size, flags=cv2.CALIB_CB_SYMMETRIC_GRID, blobDetector=finder
            )
            return pixels.reshape(-1, 2) if found else None
        found, pixels = cv2.findChessboardCorners(levels, size)
        if not found:  # this one is slower, but bears a stripe across the squares better
            found, pixels = cv2.findChessboardCornersSB(levels, size)
        if not found:
            return None
        grid = pixels.reshape(self.rows, self.columns, 2)
        square = min(np.linalg.norm(np.diff(grid, axis=axis), axis=2).min() for axis in (0, 1))
        reach = int(np.clip(square / 3, 2, 11))
        until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-3)
        corners: Array = cv2.cornerSubPix(gray, pixels.reshape(-1, 1, 2), (reach, reach), (-1, -1), until)
        return corners.reshape(-1, 2)


def _is_known(pixels: Array) -> Array:
    known: Array = ~np.isnan(pixels[:, 0])
    return known


@dataclass
class Camera:
    matrix: Array
    distortion: Array

    def rays(self, pixels: Array) -> Array:
        """Where the pixels' rays cross Z = 1."""
        seen = pixels.astype(np.float64).reshape(-1, 1, 2)
        until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 200, 1e-8)
        # OpenCV 5 has given the function with criteria the plain name.
        undistort: Any = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
        flat = undistort(seen, self.matrix, self.distortion, R=None, P=None, criteria=until).reshape(-1, 2)
        return np.column_stack([flat, np.ones(len(flat))])

    def place(self, board: Board, pixels: Array) -> tuple[Array, float]:
        """The marks in the camera's frame as (rows, columns, 3), and their rms miss in pixels."""
        marks = board.marks.astype(np.float64)
        used, pixels = marks[_is_known(pixels)], pixels[_is_known(pixels)].astype(np.float64)
        _, turn, shift = cv2.solvePnP(used, pixels, self.matrix, self.distortion)
        seen = cv2.projectPoints(used, turn, shift, self.matrix, self.distortion)[0].reshape(-1, 2)
        placed = marks @ cv2.Rodrigues(turn)[0].T + shift.ravel()
        return placed.reshape(board.rows, board.columns, 3), rms(np.linalg.norm(seen - pixels, axis=1))


def most_miss(misses: Sequence[float]) -> float:
    """A board whose marks miss by more pixels than this is bent, blurred or wrongly found."""
    return float(np.clip(OUTLIER_FACTOR * np.median(misses), GOOD_MARK_PIXELS, WORST_MARK_PIXELS))


@dataclass
class CameraFit:
    camera: Camera
    doubt: float  # the standard error of the focal length, as a share of that
    tilt: float  # the greatest angle between two boards, in degrees
    miss: float  # of the median board's marks, in pixels rms


def _focal_doubt(board: Board, found: Sequence[Array], fit: Any) -> float:
    """OpenCV's own figure is 0 for whatever the pictures leave free, since it takes a pseudo-inverse."""
    rows = []
    for pixels, turn, shift in zip(found, fit[3], fit[4]):
        slopes = cv2.projectPoints(board.marks[_is_known(pixels)].astype(np.float64), turn, shift, *fit[1:3])[
            1
        ]
        pose, camera = slopes[:, :6], slopes[:, 6:]
        rows.append(camera - pose @ np.linalg.lstsq(pose, camera, rcond=None)[0])
    _, strengths, directions = np.linalg.svd(np.concatenate(rows), full_matrices=False)
    errors = np.linalg.norm(directions / np.maximum(strengths, 1e-300)[:, None], axis=0)
    return float(
        max(fit[0] / np.sqrt(2), LEAST_MARK_NOISE) * np.max(errors[:2] / np.abs(np.diag(fit[1])[:2]))
    )


def calibrate_camera(board: Board, found: Sequence[Array], size: tuple[int, int]) -> CameraFit:
    for is_last in False, True:
        fit: Any = cv2.calibrateCameraExtended(
            [board.marks[_is_known(pixels)] for pixels in found],
            [pixels[_is_known(pixels)] for pixels in found],
            size,
            np.eye(3),
            np.zeros(5),
        )
        misses = fit[-1].ravel()
        good = [pixels for pixels, miss in zip(found, misses) if miss <= most_miss(misses)]
        if is_last or not LEAST_BOARDS <= len(good) < len(found):
            break
        found = good
    normals = np.array([cv2.Rodrigues(turn)[0][:, 2] for turn in fit[3]])
    tilt = float(np.degrees(np.arccos(np.abs(normals @ normals.T).min().clip(0, 1))))
    return CameraFit(
        Camera(fit[1], fit[2].ravel()), _focal_doubt(board, found, fit), tilt, float(np.median(misses))
    )
