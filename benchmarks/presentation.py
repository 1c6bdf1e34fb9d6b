"""The tables and the chart, from the figures as they are stored."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from comparisons import CEILINGS, ROWS, Comparison

COLORS = {"pipeline": "#0072b2", "peer": "#e69f00", "ceiling": "#999999"}

# Each group's own figure comes first.
CHART = {
    "A realistic stripe in GPU memory": [
        "realistic stripe",
        "reading GPU memory",
        "torch.compile on the stripe",
    ],
    "A clean line in GPU memory": ["resident", "reading GPU memory", "torch.compile", "CuPy"],
    "Frames in pinned host memory": ["host", "pinned upload"],
    "TIFF to .npy on the GPU, start-up aside": ["to .npy", "page-cache read", "tifffile + CuPy, plain"],
    "TIFF to .npy on the GPU, whole process": ["to .npy, whole process", "tifffile + CuPy, pinned"],
    "CPU and GPU together, pinned host memory": ["whole machine, pinned memory", "the link beside it"],
    "TIFF to .npy on all CPU cores": ["all cores", "page-cache read in pieces"],
    "One CPU core (the peers only blur and find min and max)": [
        "one core",
        "OpenCV",
        "SciPy",
        "scikit-image",
    ],
}


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "?"
    value, unit = (seconds * 1e6, "µs") if seconds < 1e-3 else (seconds * 1e3, "ms")
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"


def table(header: list[str], rows: list[list[str]]) -> list[str]:
    """Its lines and an empty one, or nothing if there are no rows."""
    head, *body = (f"| {' | '.join(cells)} |" for cells in (header, *rows))
    return [head, "|---" * len(header) + "|", *body, ""] if rows else []


def tables(figures: Any) -> str:
    seconds = figures["seconds"]

    def with_ratios(row: Comparison) -> list[str]:
        ours = seconds[row.ours]
        others = (
            f"{n}: {duration(seconds[n])} ({seconds[n] / ours:.3g}×)" for n in row.beside if n in seconds
        )
        return [row.case, duration(ours), "; ".join(others)]

    def side_by_side(row: Comparison) -> list[str]:
        return [row.case, *(duration(seconds.get(name)) for name in (row.ours, *row.beside))]

    measured = {name: [row for row in rows if row.ours in seconds] for name, rows in ROWS.items()}
    jobs = [side_by_side(row) for row in measured.pop("auto")]
    cases = [with_ratios(row) for rows in measured.values() for row in rows]
    lines = table(["whole process", "`auto`", "`--backend cpu`", "`--backend cuda`"], jobs)
    lines += table(["case", "pipeline", "beside it (its time over ours)"], cases)
    lines += [f"{name}: {value}" for name, value in figures["setting"].items()]
    deviations = ", ".join(f"{name} {px:.2g}" for name, px in figures["center_deviation_px"].items())
    lines.append(f"largest difference of the centres, in pixels: {deviations}")
    lines += [f"FAILED {name}: {why.strip().splitlines()[-1]}" for name, why in figures["problems"].items()]
    return "\n".join(lines)


def draw_chart(figures: Any, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    seconds = figures["seconds"]
    groups = {
        title: [n for n in names if n in seconds] for title, names in CHART.items() if names[0] in seconds
    }
    if not groups:
        return
    sizes = [len(names) for names in groups.values()]
    chart = Figure(figsize=(8, 1.3 + 0.27 * sum(sizes) + 0.4 * len(sizes)), layout="constrained")
    panels = chart.subplots(len(groups), sharex=True, squeeze=False, height_ratios=sizes)[:, 0]
    for panel, (title, (ours, *others)) in zip(panels, groups.items()):
        times = [seconds[name] for name in (ours, *others)]
        kinds = ["pipeline", *("ceiling" if name in CEILINGS else "peer" for name in others)]
        bars = panel.barh(["pipeline", *others], [t * 1e6 for t in times], color=[COLORS[k] for k in kinds])
        panel.bar_label(bars, [duration(t) for t in times], padding=3, fontsize=9)
        panel.set_title(title, loc="left", fontsize=10, fontweight="bold")
        panel.set(xscale="log", xlim=(1, 1e6), ylim=(len(times) - 0.5, -0.5))
        panel.spines[["top", "right", "bottom"]].set_visible(False)
        panel.tick_params(which="both", length=0)
        panel.grid(axis="x", color="#e5e5e5")
        panel.set_axisbelow(True)
    setting = figures["setting"]
    panels[-1].set_xlabel(f"µs for each 2048×2048 frame, less is better\n{setting['GPU']}\n{setting['CPU']}")
    legend = [Patch(color=color, label=kind) for kind, color in COLORS.items()]
    chart.legend(handles=legend, loc="outside upper right", ncols=3, frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "pipeline"}):
        chart.savefig(path, metadata={"Date": None, "Creator": None})
