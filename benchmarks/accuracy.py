"""Centre errors on simulated lines, beside the Cramér-Rao bound, curve_fit and the centre of gravity.

python3 benchmarks/accuracy.py build/bin/pipeline
"""

import argparse
import subprocess
import tempfile
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize

Array = Any  # of NumPy

BACKGROUND, READ_NOISE, TOP = 100, 3, 4095
TRUSTED = (0, 2)  # ok and saturated


class Line(NamedTuple):
    name: str
    sigma: float
    amplitude: float


LINES = [
    Line("faint", 3, 100),
    Line("bright", 3, 3000),
    Line("narrow", 1, 3000),
    Line("wide", 20, 1000),
    Line("clipped", 3, 3 * TOP),
]


def model(x: Array, center: Array, sigma: float, amplitude: float, offset: float) -> Array:
    return amplitude * np.exp(-0.5 * ((x - center) / sigma) ** 2) + offset


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def cramer_rao(line: Line, x: Array, centers: Array) -> float:
    """For one row with four unknowns, the noise taken as normal. Clipped samples tell nothing."""
    z = (x - centers[:, None]) / line.sigma
    bell = np.exp(-0.5 * z**2)
    mean = line.amplitude * bell + BACKGROUND
    weights = (mean < TOP) / (mean + READ_NOISE**2)
    slope = line.amplitude / line.sigma * bell * z
    terms = np.stack([slope, slope * z, bell, np.ones_like(z)], axis=1)
    information = np.einsum("rix,rjx,rx->rij", terms, terms, weights)
    return float(np.sqrt(np.linalg.inv(information)[:, 0, 0].mean()))


def window(line: Line, center: float) -> Array:
    """The peers are told where the line is, and how wide."""
    half = round(3.5 * line.sigma)
    return round(center) + np.arange(-half, half + 1)


def curve_fit(line: Line, row: Array, center: float) -> float:
    x = window(line, center)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", optimize.OptimizeWarning)
        return float(optimize.curve_fit(model, x, row[x], [center, *line[1:], BACKGROUND])[0][0])


def center_of_gravity(line: Line, row: Array, center: float) -> float:
    x = window(line, center)
    return float(np.average(x, weights=row[x] - BACKGROUND))


def measure(program: str, frame: Array, blur: str) -> Array:
    with tempfile.TemporaryDirectory() as folder:
        frames, results = Path(folder, "frames.npy"), Path(folder, "results.npy")
        np.save(frames, frame.astype(np.uint16))
        subprocess.run([program, str(frames), "-o", str(results), "--blur", blur, "--quiet"], check=True)
        return np.load(results)


def table_row(program: str, line: Line, rows: int, random: np.random.Generator) -> list[str]:
    x = np.arange(int(64 + 12 * line.sigma))
    centers = len(x) / 2 + np.linspace(-2, 2, rows)
    light = model(x, centers[:, None], line.sigma, line.amplitude, BACKGROUND)
    frame = np.rint(random.poisson(light) + random.normal(0, READ_NOISE, light.shape)).clip(0, TOP)
    errors = [cramer_rao(line, x, centers)]
    for peer in curve_fit, center_of_gravity:
        errors.append(rms([peer(line, row, center) - center for row, center in zip(frame, centers)]))
    cells = [line.name, f"{line.sigma:g}", f"{line.amplitude:g}", *(f"{error:.4f}" for error in errors)]
    for blur in "0", "1,0", "1":
        records = measure(program, frame, blur)
        trusted = np.isin(records["status"], TRUSTED)
        error = rms((records["center"] - centers)[trusted])
        lost = "" if trusted.all() else f", {np.sum(~trusted)} lost"
        cells.append(f"{error:.4f} ({error / rms(records['center_err'][trusted]):.2f}){lost}")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--rows", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    random = np.random.default_rng(arguments.seed)
    print(
        "| line | sigma | height | Cramér-Rao | `curve_fit` | centre of gravity "
        "| `--blur 0` | `--blur 1,0` | `--blur 1` |\n" + "|---" * 9 + "|"
    )
    for line in LINES:
        print(
            "| " + " | ".join(table_row(arguments.program, line, arguments.rows, random)) + " |", flush=True
        )


if __name__ == "__main__":
    main()
