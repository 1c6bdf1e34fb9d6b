"""The table's rows: which peers and ceilings stand beside each of the program's figures."""

from __future__ import annotations

from dataclasses import dataclass

from lab import JOBS, SHAPES, job_name, length_figures

CEILINGS = {
    "reading GPU memory",
    "pinned upload",
    "one frame's upload",
    "page-cache read",
    "page-cache read in pieces",
    "bare CUDA context",
    "the link beside it",
}


@dataclass
class Comparison:
    case: str
    ours: str
    beside: tuple[str, ...] = ()


def back_ends(frames: int, cores: int) -> Comparison:
    auto, *singles = length_figures(frames, cores)
    return Comparison(job_name(frames, cores), auto, tuple(singles))


# Those that stay in GPU memory come first, since the large stack is written meanwhile.
# fmt: off
ROWS = {
    "stripe": [
        Comparison("A realistic stripe in GPU memory", "realistic stripe",
                   ("reading GPU memory", "torch.compile on the stripe")),
    ],
    "resident": [
        Comparison("A clean line in GPU memory", "resident", ("reading GPU memory", "CuPy", "torch.compile")),
    ],
    "shapes": [Comparison(f"In GPU memory, {shape}", shape) for shape in SHAPES],
    "host": [Comparison("Frames in pinned host memory", "host", ("pinned upload",))],
    "latency": [
        Comparison("One frame's latency, median", "latency median", ("one frame's upload",)),
        Comparison("One frame's latency, 99th percentile", "latency p99"),
    ],
    "file": [
        Comparison("TIFF to .npy on the GPU, start-up aside", "to .npy",
                   ("pinned upload", "page-cache read", "tifffile + CuPy, plain")),
    ],
    "process": [
        Comparison("TIFF to .npy on the GPU, whole process", "to .npy, whole process",
                   ("tifffile + CuPy, pinned",)),
    ],
    "csv": [Comparison("TIFF to CSV on the GPU, start-up aside", "to .csv")],
    "startup": [
        Comparison("Start and exit, GPU", "start on the GPU", ("bare CUDA context",)),
        Comparison("Start and exit, CPU", "start on the CPU"),
    ],
    "core": [Comparison("One core, TIFF to .npy", "one core", ("OpenCV", "SciPy", "scikit-image"))],
    "cores": [Comparison("All cores, TIFF to .npy", "all cores", ("page-cache read in pieces",))],
    "auto": [back_ends(*job) for job in JOBS],
    "auto-peer": [
        Comparison("CPU and GPU, a whole process of 2,048 frames", "auto, 2,048 frames",
                   ("tifffile + CuPy, 2,048 frames",)),
    ],
    "machine": [
        Comparison("CPU and GPU, pinned host memory", "whole machine, pinned memory",
                   ("the link beside it",)),
        Comparison("CPU and GPU, TIFF to .npy, start-up aside", "whole machine, TIFF", ("CUDA alone, TIFF",)),
    ],
}
# fmt: on
IN_GPU_MEMORY = {"stripe", "resident", "shapes"}
ON_THE_STACK = {"file", "process", "csv", "core", "cores", "auto", "auto-peer", "machine"}
