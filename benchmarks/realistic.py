"""A rendered stripe with speckle, glints and shadows in a lit room, measured in GPU memory."""

from __future__ import annotations

import cupy as cp
import numpy as np
from peers_torch import timed_centers
from stripe_scenes import render
from workload import BATCH, Files, Outcome, median_seconds

import pipeline

BATCHES = 8


def resident(_: Files) -> Outcome:
    """Our time includes bringing the records to the host. The peer's centres stay on the GPU."""
    stack = np.stack([list(render(1))[-1].frame.astype(np.uint16)] * BATCH)
    frames = cp.tile(cp.asarray(stack), (BATCHES, 1, 1))
    with pipeline.Pipeline(backend="cuda", scene="stripe") as measurer:
        ours = median_seconds(lambda: measurer.measure(frames), 7) / len(frames)
    return Outcome({"realistic stripe": ours, "torch.compile on the stripe": timed_centers(stack)[0]})
