"""The kernels cut frames into strips, bands and tiles. A line that crosses them all gets the CPU's bits."""

import numpy as np
import pytest
from conftest import BACKEND

pytestmark = pytest.mark.skipif(BACKEND != "cuda", reason="compares the CUDA back end with the CPU's")


def sweeping_line(height, width, dtype):
    """Two frames, in which the line goes from one side to the other and back."""
    sweep = np.linspace(-2, width + 1, height)
    centers = np.stack([sweep, sweep[::-1]])[..., None]
    light = 20 + 150 * np.exp(-0.5 * ((np.arange(width) - centers) / 3) ** 2)
    return np.random.default_rng(width).poisson(light).astype(dtype)


@pytest.mark.parametrize(
    ("height", "width", "dtype", "options"),
    [
        (200, 488, "u2", ""),
        (199, 481, "u2", ""),
        (160, 328, "u1", ""),
        (161, 321, "u1", ""),
        (160, 323, "f4", ""),
        (160, 328, "u2", "--blur=2"),
        (161, 327, "u2", "--blur=1.5,2"),
        (161, 327, "u1", "--blur=2"),
        (136, 72, "u2", "--axis=columns"),
        (129, 65, "u1", "--axis=columns"),
        (67, 261, "u2", "--staged"),
        (3, 8, "u2", "--blur=2"),
        (60, 88, "u1", "--follow=on"),
        (61, 83, "u2", "--follow=on --blur=1,1.6"),
        (60, 86, "f4", "--width=1:9 --blur=1.6"),
        (86, 60, "u2", "--width=1:9 --axis=columns --blur=1.3,1"),
        (300, 3, "u1", "--follow=on --blur=2"),
    ],
)
def test_borders_change_no_bit(program, height, width, dtype, options):
    name = program.write_tiff(sweeping_line(height, width, dtype))
    program.run(name, "-o", "cpu.npy", "--backend=cpu", *options.split())
    for seed in 0, 1:  # the stand-in driver guards the end of each allocation, then its start
        program.run(name, "-o", "cuda.npy", *options.split(), env={"STAND_IN_SEED": seed})
        assert program.read_bytes("cuda.npy") == program.read_bytes("cpu.npy")
    assert width < 16 or (program.read_npy("cpu.npy")["status"] == 0).mean() > 0.5


@pytest.mark.parametrize("options", ["", "--blur=2", "--peaks=2"])
def test_wide_lines_and_empty_rows_change_no_bit(program, options):
    """They take the kernels for whole rows, which here have fewer groups of threads than there are rows."""
    sigmas = np.geomspace(1, 60, 130)[:, None]
    heights = np.where(np.arange(130) % 50 < 30, 400, 0)[:, None]
    light = 100 + heights * np.exp(-0.5 * ((np.arange(520) - 250) / sigmas) ** 2)
    name = program.write_tiff(np.random.default_rng(1).poisson(light).astype("u2"))
    program.run(name, "-o", "cpu.npy", "--backend=cpu", *options.split())
    program.run(name, "-o", "cuda.npy", *options.split())
    assert program.read_bytes("cuda.npy") == program.read_bytes("cpu.npy")
    assert {0, 1} <= set(program.read_npy("cpu.npy")["status"])


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("u2", "--weights=photon --columns=flux,skew"),
        ("u1", "--ground=slope --blur=0"),
        ("f4", "--shape=voigt --pixel-area --blur=1.6"),
        ("u2", "--columns=flux"),
        ("u2", "--columns=skew --window=115"),
    ],
)
def test_a_line_that_outgrows_shared_memory_is_refined_alike(program, dtype, options):
    """Its rows go from one kernel to the other as it widens or clips, and it also meets both borders."""
    rows = np.arange(200)[:, None]
    centers = np.stack([200 + 0.37 * rows, np.linspace(-2, 521, 200)[:, None]])
    sigmas = np.stack([1 + 0.1 * rows, np.full_like(rows, 4)])
    light = 20 + np.where(rows % 50 < 45, 150, 400) * np.exp(
        -0.5 * ((np.arange(520) - centers) / sigmas) ** 2
    )
    name = program.write_tiff(np.random.default_rng(1).poisson(light).clip(0, 255).astype(dtype))
    words = [name, "--saturation=255", *options.split()]
    program.run(*words, "-o", "cpu.npy", "--backend=cpu")
    program.run(*words, "-o", "cuda.npy")
    assert program.read_bytes("cuda.npy") == program.read_bytes("cpu.npy")
    assert (program.read_npy("cpu.npy")["status"] == 0).mean() > 0.5
