"""The page cache's ceiling, and the peers on one core. Only their blur, minimum and maximum are timed."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Callable

import numpy as np
import tifffile
from workload import (
    BLUR,
    FRAME_BYTES,
    RADIUS,
    SIDE,
    Array,
    Files,
    Outcome,
    cores,
    fit_centers,
    keep_to_one_core,
    median_seconds,
)

FRAMES = 3
PIECE_BYTES = 128 << 10


def reading_seconds(files: Files, piece_bytes: int) -> float:
    """Each core copies whole frames, piece by piece, into a buffer of its own."""
    frames, threads = files.stack.stat().st_size // FRAME_BYTES, cores()
    buffers = np.ones((threads, piece_bytes), np.uint8)

    def read(thread: int) -> None:
        # One call for a frame, since threads take turns for the interpreter between calls.
        pieces = [buffers[thread]] * (FRAME_BYTES // piece_bytes)
        with files.stack.open("rb", buffering=0) as file:
            for frame in range(thread, frames, threads):
                os.preadv(file.fileno(), pieces, frame * FRAME_BYTES)

    with ThreadPoolExecutor(threads) as pool:
        return median_seconds(lambda: list(pool.map(read, range(threads))), 3) / frames


def page_cache(files: Files) -> Outcome:
    """An upload needs the frame in memory; a CPU can use each piece while it is in the core's cache."""
    return Outcome(
        {
            "page-cache read": reading_seconds(files, FRAME_BYTES),
            "page-cache read in pieces": reading_seconds(files, PIECE_BYTES),
        }
    )


def on_one_core(name: str, files: Files, blur: Callable[[Array, Array], object]) -> Outcome:
    keep_to_one_core()
    frames = tifffile.imread(files.batch, key=range(FRAMES))
    blurred = np.empty((SIDE, SIDE), np.float32)

    def scan(frame: Array) -> tuple[Array, Array]:
        blur(frame, blurred)
        return blurred.min(1), blurred.argmax(1)

    seconds = median_seconds(lambda: [scan(frame) for frame in frames], 3)
    return Outcome({name: seconds / FRAMES}, fit_centers(np, blurred, *scan(frames[0])))


def scipy(files: Files) -> Outcome:
    from scipy import ndimage

    return on_one_core("SciPy", files, lambda frame, out: ndimage.gaussian_filter(frame, BLUR, output=out))


def scikit_image(files: Files) -> Outcome:
    from skimage import filters

    gaussian: Callable[..., Array] = filters.gaussian

    def blur(frame: Array, out: Array) -> None:
        gaussian(frame.astype(np.float32), BLUR, mode="reflect", preserve_range=True, out=out)

    return on_one_core("scikit-image", files, blur)


def opencv(files: Files) -> Outcome:
    import cv2

    cv2.setNumThreads(1)
    taps = cv2.getGaussianKernel(2 * RADIUS + 1, BLUR, cv2.CV_32F)
    gray = np.empty((SIDE, SIDE), np.float32)

    # Its float filter is faster than its 16-bit one, even with the conversion.
    def blur(frame: Array, out: Array) -> None:
        np.copyto(gray, frame)
        cv2.sepFilter2D(gray, cv2.CV_32F, taps, taps, dst=out, borderType=cv2.BORDER_REFLECT)

    return on_one_core("OpenCV", files, blur)
