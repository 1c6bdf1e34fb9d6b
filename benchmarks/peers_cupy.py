"""The GPU's ceilings, and the measurement with CuPy's own functions."""

from __future__ import annotations

import itertools
import time
from functools import partial
from typing import Callable

import cupy as cp
import cupyx
import numpy as np
import tifffile
from workload import (
    BATCH,
    BLUR,
    FEW_FRAMES,
    SIDE,
    Array,
    Files,
    Outcome,
    fit_centers,
    median_seconds,
)

BATCHES = 4  # that a ceiling takes at a time
READ_ALL = r"""
extern "C" __global__ void read_all(const uint4 *words, unsigned long long count, unsigned *sink) {
    const unsigned long long step = (unsigned long long)gridDim.x * blockDim.x;
    unsigned mixed = 0;
    for (unsigned long long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += step) {
        const uint4 word = words[i];
        mixed ^= word.x ^ word.y ^ word.z ^ word.w;
    }
    if (mixed == 0x12345678)
        *sink = mixed;
}"""


def gpu_seconds(work: Callable[[], object], repeats: int) -> float:
    return median_seconds(lambda: (work(), cp.cuda.Device().synchronize()), repeats)


def memory_ceiling(files: Files) -> Outcome:
    resident = cp.tile(cp.asarray(tifffile.imread(files.batch)), (BATCHES, 1, 1))
    read_all = cp.RawKernel(READ_ALL, "read_all")
    blocks = 16 * cp.cuda.Device().attributes["MultiProcessorCount"]
    arguments = (resident, np.uint64(resident.nbytes // 16), cp.zeros(1, np.uint32))
    launches = 16
    read = gpu_seconds(lambda: [read_all((blocks,), (512,), arguments) for _ in range(launches)], 7)
    return Outcome({"reading GPU memory": read / launches / len(resident)})


def link_ceilings(files: Files) -> Outcome:
    pinned = cupyx.empty_pinned((BATCH, SIDE, SIDE), np.uint16)
    tifffile.imread(files.batch, out=pinned)
    resident = cp.empty(pinned.shape, np.uint16)
    upload = gpu_seconds(lambda: [resident.set(pinned) for _ in range(BATCHES)], 15)
    uploads = itertools.cycle([partial(resident[i].set, pinned[i]) for i in range(BATCH)])
    lone = gpu_seconds(lambda: next(uploads)(), 201)  # noqa: PLW0108
    return Outcome({"pinned upload": upload / BATCHES / BATCH, "one frame's upload": lone})


def centers_of(frames: Array) -> Array:
    from cupyx.scipy import ndimage

    rows = ndimage.gaussian_filter(frames.astype(cp.float32), (0, BLUR, BLUR)).reshape(-1, SIDE)
    return fit_centers(cp, rows, rows.min(1), rows.argmax(1))


def resident(files: Files) -> Outcome:
    frames = cp.asarray(tifffile.imread(files.batch))
    return Outcome({"CuPy": gpu_seconds(lambda: centers_of(frames), 7) / BATCH}, centers_of(frames).get())


def from_file_plain(files: Files) -> Outcome:
    """As most would write it: read a batch, upload it, measure it."""

    def measure() -> Array:
        with tifffile.TiffFile(files.stack) as stack:
            batches = (stack.asarray(key=range(i, i + BATCH)) for i in range(0, FEW_FRAMES, BATCH))
            return np.concatenate([centers_of(cp.asarray(batch)).get() for batch in batches])

    centers = measure()
    start = time.perf_counter()
    measure()
    return Outcome({"tifffile + CuPy, plain": (time.perf_counter() - start) / FEW_FRAMES}, centers)


def from_file_pinned(files: Files) -> Outcome:
    """Reads into two pinned buffers in turn, while the GPU works on the other. Its whole process is timed."""
    pinned = cupyx.empty_pinned((2, BATCH, SIDE, SIDE), np.uint16)
    frames = cp.empty(pinned.shape[1:], np.uint16)
    stream = cp.cuda.Stream()
    centers = []
    with tifffile.TiffFile(files.stack) as stack, stream:
        for batch, first in enumerate(range(0, len(stack.pages), BATCH)):
            for i in range(BATCH):
                stack.pages[first + i].asarray(out=pinned[batch % 2, i])
            stream.synchronize()
            frames.set(pinned[batch % 2], stream)
            centers.append(centers_of(frames))
        return Outcome({}, cp.concatenate(centers).get())
