"""The table's rows: which of the program's figures is held against which peers and ceilings."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable

import numpy as np
from lab import SHAPES
from workload import cores

CEILINGS = {
    "reading GPU memory",
    "pinned upload",
    "one frame's upload",
    "page-cache read",
    "page-cache read in pieces",
    "bare CUDA context",
}


@dataclass
class Goal:
    case: str
    aim: str
    ours: str
    # The most that `ours` may take, from the figures `against`. One NaN among them must give NaN.
    limit: Callable[..., float]
    against: tuple[str, ...] = ()
    for_scale: tuple[str, ...] = ()


# Those that stay in GPU memory come first, since the large stack is written meanwhile.
# fmt: off
ROWS = {
    "resident": [
        Goal("Frames in GPU memory", "at most 8 µs", "resident", lambda: 8e-6, (), ("reading GPU memory",)),
        Goal("Frames in GPU memory", "30× the best peer", "resident",
             lambda *peers: np.min(peers) / 30, ("CuPy", "torch.compile")),
    ],
    "shapes": [
        Goal(f"In GPU memory, {shape}", "within 2× for each pixel", shape,
             lambda usual: 2 * usual, ("resident",))
        for shape in SHAPES
    ],
    "host": [
        Goal("Frames in pinned host memory", "95% of the upload rate", "host",
             lambda upload: upload / 0.95, ("pinned upload",)),
    ],
    "latency": [
        Goal("One frame's latency, median", "its upload + 40 µs", "latency median",
             lambda upload: upload + 40e-6, ("one frame's upload",), ("pinned upload",)),
        Goal("One frame's latency, 99th percentile", "its upload + 100 µs", "latency p99",
             lambda upload: upload + 100e-6, ("one frame's upload",)),
    ],
    "file": [
        Goal("TIFF to .npy, start-up aside", "75% of the slower ceiling", "to .npy",
             lambda *ceilings: np.max(ceilings) / 0.75, ("pinned upload", "page-cache read"),
             ("tifffile + CuPy, plain",)),
    ],
    "process": [
        Goal("TIFF to .npy, whole process", "10× tifffile + CuPy", "to .npy, whole process",
             lambda peer: peer / 10, ("tifffile + CuPy, pinned",)),
    ],
    "csv": [
        Goal("TIFF to CSV, start-up aside", "within 25% of .npy", "to .csv",
             lambda npy: 1.25 * npy, ("to .npy",)),
    ],
    "startup": [
        Goal("Start and exit, GPU", "a bare context + 60 ms", "start on the GPU",
             lambda bare: bare + 60e-3, ("bare CUDA context",)),
        Goal("Start and exit, CPU", "at most 10 ms", "start on the CPU", lambda: 10e-3),
    ],
    "core": [
        Goal("One core, TIFF to .npy", "15× SciPy's blur, min and max", "one core",
             lambda peer: peer / 15, ("SciPy",), ("scikit-image",)),
        Goal("One core, TIFF to .npy", "5× OpenCV's", "one core", lambda peer: peer / 5, ("OpenCV",)),
    ],
    "cores": [
        Goal("All cores, TIFF to .npy", "10× one core for each 16, or 90% of the ceiling", "all cores",
             lambda one, ceiling: np.max([one * 1.6 / cores(), ceiling / 0.9]),
             ("one core", "page-cache read in pieces")),
    ],
}
# fmt: on
IN_GPU_MEMORY = {"resident", "shapes"}
ON_THE_STACK = {"file", "process", "csv", "core", "cores"}
