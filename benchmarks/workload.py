"""The work that every contestant does, and the parts that the peers share."""

from __future__ import annotations

import os
import resource
import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

SIDE = 2048
FRAME_BYTES = SIDE * SIDE * 2
BATCH = 32  # different frames: 256 MiB, several times a GPU's cache
FEW_FRAMES = 4 * BATCH  # how much of the stack the slower cases read
BLUR = 1.0
RADIUS = 4
SIGMA = 3.0

# The peers are told the line's width, and take only as many Gauss-Newton steps as converging needs.
WINDOW = 31
FIT_STEPS = 3
FIRST_SIGMA = (SIGMA**2 + BLUR**2) ** 0.5

Array = Any  # of NumPy, CuPy or PyTorch


@dataclass
class Files:
    batch: Path  # BATCH frames
    stack: Path  # the same frames, over and over


@dataclass
class Outcome:
    seconds: dict[str, float]
    centers: Array = None  # NumPy, of each row from the first frame on
    tolerance: float = 1e-3  # in pixels, from the program's centres with --window WINDOW


def cores() -> int:
    return len(os.sched_getaffinity(0))


def keep_to_one_core() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def cpu_clock() -> float:
    """User and system time of this process and of its children that have ended."""
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def seconds_of(work: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    work()
    return clock() - start


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    """The first run is a warm-up and does not count."""
    work()
    return statistics.median(seconds_of(work) for _ in range(repeats))


def fit_centers(xp: Any, rows: Array, low: Array, top: Array) -> Array:
    """Fits all rows at once with NumPy or CuPy, given each one's minimum and the place of its maximum."""
    start = xp.clip(top - WINDOW // 2, 0, rows.shape[1] - WINDOW)
    samples = xp.take_along_axis(rows, start[:, None] + xp.arange(WINDOW), 1) - low[:, None]
    samples /= samples.max(1)[:, None]
    x = xp.arange(WINDOW, dtype=xp.float32)
    first = [xp.ones_like(low), (top - start).astype(xp.float32), xp.full_like(low, FIRST_SIGMA)]
    guess = xp.stack([*first, xp.zeros_like(low)], 1)
    for _ in range(FIT_STEPS):
        height, center, sigma, base = (guess[:, i : i + 1] for i in range(4))
        z = (x - center) / sigma
        bell = xp.exp(-0.5 * z * z)
        slope = height / sigma * bell * z
        jacobian = xp.stack([bell, slope, slope * z, xp.ones_like(bell)], 1)
        gradient = jacobian @ (samples - height * bell - base)[..., None]
        guess += xp.linalg.solve(jacobian @ jacobian.transpose(0, 2, 1), gradient)[..., 0]
    return guess[:, 1] + start
