"""--traces, "planes", --positions, the optimal flux and the errors of the other numbers."""

import json

import numpy as np
import pytest
from lines import gaussian, rms


@pytest.fixture
def rng():
    return np.random.default_rng(28)


def expose(rng, photons, ground=100):
    return rng.poisson(photons + ground).astype(np.uint16)


def lines_at(centers, width, sigma=2.0, heights=3000.0):
    """`centers` has a column for each line."""
    shapes = np.exp(-0.5 * ((np.arange(width) - centers[..., None]) / sigma) ** 2)
    return (np.broadcast_to(heights, centers.shape)[..., None] * shapes).sum(axis=-2)


def by_trace(got, name, count):
    return got[name].reshape(-1, count)


def test_traces_keep_their_numbers_through_gaps_and_changes_of_height(program, rng):
    rows = np.arange(120)[:, None]
    centers = 30 + 6 * np.sin(rows / 20) + [0, 40, 80]
    heights = 3000 * (1 + 0.8 * np.sin(rows / 10 + [0, 2, 4]))
    heights[40:70, 0] = heights[90:, 1] = 0
    got = program.measure(expose(rng, lines_at(centers, 160, heights=heights)), "--traces=4")
    assert got["peak"].tolist() == [0, 1, 2, 3] * 120
    assert (by_trace(got, "status", 4)[:, 3] == "no_peak").all()
    assert ((by_trace(got, "status", 4)[:, :3] == "ok") == (heights > 0)).all()
    assert np.nanmax(np.abs(by_trace(got, "center", 4)[:, :3] - centers)) < 0.3


def test_traces_that_step_past_each_others_places_go_by_their_order(program, rng):
    centers = np.array([30.2, 60.7]) + 35 * (np.arange(90)[:, None] // 30 == 1)
    got = program.measure(expose(rng, lines_at(centers, 140)), "--traces=2", "--scene=stripe")
    assert np.abs(by_trace(got, "center", 2) - centers).max() < 0.2


@pytest.mark.parametrize(("pitch", "sigma", "share"), [(3.8, 0.7, 0.9), (5, 1.2, 1), (8, 1.3, 1)])
def test_crowded_traces_are_measured(program, rng, pitch, sigma, share):
    centers = 10.3 + pitch * np.arange(12) + np.arange(48)[:, None] / 50
    light = lines_at(centers, 120, sigma, rng.uniform(6000, 9000, 12))
    got = program.measure(expose(rng, light), "--traces=12", "--scene=spectrum")
    assert (got["status"] == "ok").mean() >= share
    assert np.abs(got["center"] - centers.ravel())[got["status"] == "ok"].max() < 0.15


def test_hundreds_of_traces_each_keep_their_place(program, rng):
    centers = 10.3 + 11 * np.arange(200) + rng.uniform(-1, 1, 200) + np.arange(8)[:, None] / 50
    light = lines_at(centers, 2213, 1.5, rng.uniform(500, 9000, 200))
    got = program.measure(expose(rng, light), "--traces=200", "--scene=spectrum")
    assert (got["status"] == "ok").all()
    assert np.abs(got["center"] - centers.ravel()).max() < 0.3


@pytest.mark.cpu
@pytest.mark.parametrize("count", [1, 5])
def test_the_summary_counts_the_lines(program, rng, count):
    centers = np.tile(20.0 + 25 * np.arange(count), (64, 1))
    said = program.run(program.write_tiff(expose(rng, lines_at(centers, 160)))).stderr
    assert ("--traces" in said, "5 lines" in said) == (count > 1, count > 1)


CAMERA = {"camera_matrix": [[300, 0, 99.5], [0, 300, 23.5], [0, 0, 1]], "distortion": [0] * 4}
PLANES = [[-1, 0, 0.5, -150], [1, 0, 0.5, -150]]


def test_each_trace_has_its_plane_unless_the_frame_lacks_one(program, rng):
    (program.folder / "rig.json").write_text(json.dumps(CAMERA | {"planes": PLANES}))
    depth = np.linspace(245, 255, 48)[:, None]
    centers = 99.5 + 300 * (150 / depth - 0.5) * [-1, 1]
    frames = expose(rng, np.stack([lines_at(centers, 200), lines_at(centers[:, 1:], 200)]))
    done = program.run(program.write_tiff(frames), "--traces=2", "--calibration=rig.json")
    z = program.parse_csv(done.stdout)["z"].reshape(2, 48, 2)
    assert np.abs(z[0] - depth).max() < 0.2
    assert np.isnan(z[1]).all()
    assert "48 trusted rows have no point" in done.stderr


@pytest.mark.cpu
@pytest.mark.parametrize(
    ("rig", "options", "cause"),
    [
        ({"planes": PLANES}, "", "needs --traces 2"),
        ({"plane": PLANES[0]}, "--traces=2", 'needs "planes"'),
        ({"plane": PLANES[0], "planes": PLANES}, "--traces=2", "give one of them"),
        (None, "--traces=2 --peaks=2", "give one of them"),
        (None, "--traces=2 --follow=off", "--follow off"),
        (None, "--traces=2 --axis=frames", "--traces"),
        (None, "--peaks=2 --columns=optimal", "use --traces"),
    ],
)
def test_what_does_not_go_with_traces_is_refused(program, rig, options, cause):
    (program.folder / "rig.json").write_text(json.dumps(CAMERA | (rig or {})))
    name = program.write_tiff(program.line_stack(6)[0])
    more = ["--calibration=rig.json"] if rig else []
    assert cause in program.run(name, *options.split(), *more, status=1 if rig and len(rig) > 1 else 2).stderr


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("sigma", [0.6, 2.5])
def test_the_model_is_fitted_at_uneven_positions(program, rng, direction, sigma):
    positions = 6500 + direction * np.cumsum(rng.uniform(0.1, 0.4, 120))
    np.savetxt(program.folder / "z.txt", positions, header="wavelength")
    centers = 6500 + direction * rng.uniform(12, 17, 300)
    frames = expose(rng, 2600 * np.exp(-0.5 * ((positions - centers[:, None, None]) / sigma) ** 2))
    got = program.measure(frames, "--positions=z.txt", "--columns=sigma_err")
    assert (got["status"] == "ok").all()
    assert np.median(got["sigma"]) == pytest.approx(sigma, rel=0.01)
    assert rms(got["center"] - centers) / np.median(got["center_err"]) == pytest.approx(1, abs=0.35)
    assert np.std(got["sigma"]) / np.median(got["sigma_err"]) == pytest.approx(1, abs=0.35)


@pytest.mark.parametrize("part", ["--axis=columns --roi=0,7,30,50", "--axis=frames --frames=7:57"])
def test_a_part_keeps_its_positions(program, rng, part):
    positions = np.cumsum(rng.uniform(0.1, 0.4, 64))
    np.savetxt(program.folder / "z.txt", positions)
    frame = expose(rng, np.tile(3000 * np.exp(-0.5 * ((positions[:, None] - 8) / 0.8) ** 2), 30))
    got = program.measure(frame[:, None] if "frames" in part else frame, "--positions=z.txt", *part.split())
    assert got["center"] == pytest.approx(8, abs=0.05)


@pytest.mark.cpu
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1\n2\n3,5\n4\n5\n", "line 3 is not one number"),
        ("1\n2\n2\n4\n5\n", "number 3 does not"),
        ("\ufeff1\r\n2\r\n3\r\n4\r\n5", "has 5 positions, but there are 64 columns"),
    ],
)
def test_positions_that_do_not_fit_are_named(program, text, cause):
    (program.folder / "z.txt").write_bytes(text.encode())
    said = program.run(program.write_tiff(program.line_stack()[0]), "--positions=z.txt", status=1).stderr
    assert "z.txt" in said
    assert cause in said


@pytest.mark.parametrize("options", ["", "--blur=0 --ground=slope", "--shape=voigt", "--weights=photon"])
@pytest.mark.parametrize(("sigma", "height"), [(1.5, 3000), (8, 300)])
def test_each_error_is_the_scatter_of_its_number(program, rng, options, sigma, height):
    frame = expose(rng, gaussian(np.linspace(120, 121, 1200), 240, sigma, height))
    got = program.measure(frame, "--columns=flux,sigma_err,amplitude_err,flux_err", *options.split())
    for name in "sigma", "amplitude", "flux":
        assert np.median(got[f"{name}_err"]) / np.std(got[name]) == pytest.approx(1, abs=0.3), name


@pytest.mark.parametrize("count", [1, 2])
def test_the_optimal_flux_is_near_the_bound_and_ignores_cosmic_rays(program, rng, count):
    rows = np.arange(600)
    centers = 45 + 0.01 * rows[:, None] + 70 * np.arange(count)
    profiles = (1 + ((np.arange(170) - centers[..., None]) / 4) ** 2) ** -3.5
    profiles /= profiles.sum(axis=2, keepdims=True)
    flux = np.where(rows % 100 < 8, 0, 500.0)[:, None] * (1 + np.arange(count))
    frame = expose(rng, (flux[..., None] * profiles).sum(axis=1), 200)
    frame[rng.choice(600, 12, replace=False), rng.integers(42, 54, 12)] += 3000
    got = program.measure(frame, "--scene=spectrum", f"--traces={count}", "--columns=optimal,optimal_err")
    off = by_trace(got, "optimal", count) - flux
    bounds = (profiles**2 / (200 + flux[..., None] * profiles)).sum(axis=2) ** -0.5
    assert np.abs(off.mean(axis=0)).max() < 20
    assert rms(off / bounds) < 1.2
    assert rms(off / by_trace(got, "optimal_err", count)) == pytest.approx(1, abs=0.25)


def test_many_cosmic_rays_do_not_take_a_faint_trace_away(program, rng):
    frame = expose(rng, gaussian(np.full(800, 64.2), 128, 1.5, 40))
    frame[rng.integers(800, size=240), rng.integers(128, size=240)] += 4000
    got = program.measure(frame, "--scene=spectrum", "--columns=optimal")
    assert (got["status"] == "ok").mean() > 0.8
    assert got["optimal"].reshape(8, -1).mean(axis=1) == pytest.approx(40 * 1.5 * 2.5066, rel=0.1)


def test_the_flux_of_crowded_traces_is_their_own(program, rng):
    centers = 10.3 + 6 * np.arange(14) + np.arange(64)[:, None] / 50
    heights = rng.uniform(6000, 9000, 14)
    got = program.measure(expose(rng, lines_at(centers, 110, 0.9, heights)), "--traces=14", "--columns=flux")
    assert got["sigma"] == pytest.approx(0.9, rel=0.05)
    assert np.abs(by_trace(got, "flux", 14) / (heights * 0.9 * 2.5066) - 1).max() < 0.06


def test_unbroken_traces_keep_their_numbers_when_another_line_comes_and_one_goes(program, rng):
    heights = np.full((100, 6), 3000)
    heights[70:, 0] = heights[:70, 5] = 0
    centers = np.tile(20.0 + 25 * np.arange(6), (100, 1))
    got = program.measure(
        expose(rng, lines_at(centers, 170, heights=heights)), "--traces=5", "--scene=stripe"
    )
    assert np.ptp(by_trace(got, "center", 5)[:, 1:4], axis=0).max() < 0.5


def test_a_sky_line_does_not_enter_the_flux(program, rng):
    sky = np.where(np.arange(300) % 25 == 12, 3000, 50)[:, None]
    frame = expose(rng, gaussian(np.full(300, 60.3), 120, 2, 400) + sky, 0)
    got = program.measure(frame, "--scene=spectrum", "--columns=flux,optimal")
    for name in "flux", "optimal":
        assert np.nanmax(np.abs(got[name] - 400 * 2 * 2.5066)) < 1600, name


@pytest.mark.parametrize(
    "options", ["--traces=3", "--traces=3 --scene=spectrum", "--peaks=2 --positions=z.txt"]
)
def test_every_way_gives_the_same_bits(program, rng, options):
    np.savetxt(program.folder / "z.txt", np.cumsum(rng.uniform(1, 2, 90)))
    centers = 20 + np.arange(2 * 40).reshape(2, 40, 1) / 9 + [0, 9, 40]
    name = program.write_tiff(expose(rng, lines_at(centers, 90, heights=rng.uniform(0, 3000, centers.shape))))
    columns = "sigma_err,amplitude_err" + ("" if "positions" in options else ",flux_err,optimal,optimal_err")
    ways = [("--backend=cpu", "--simd=scalar"), ("--staged",), ("--batch=1", "--threads=2")]
    assert len({program.run(name, *options.split(), "--columns", columns, *way).stdout for way in ways}) == 1


def test_crowded_narrow_lines_get_no_hint_but_their_number(program, rng):
    centers = 5 + 0.01 * np.arange(100)[:, None] + 4.1 * np.arange(20)
    name = program.write_tiff(expose(rng, lines_at(centers, 96, 0.6, 40000)))
    hints = [
        line for line in program.run(name, "-o", "out.npy").stderr.splitlines() if line.startswith("hint")
    ]
    assert len(hints) == 1 and "--traces" in hints[0]


def test_noise_in_a_long_gap_is_not_taken_for_the_trace(program, rng):
    centers, heights = np.full((3000, 2), [30.2, 90.7]), np.full((3000, 2), 3000.0)
    heights[100:2900, 0] = 0
    got = program.measure(expose(rng, lines_at(centers, 120, heights=heights)), "--traces=2")
    assert np.mean(by_trace(got, "status", 2)[105:2895, 0] != "no_peak") < 0.002


@pytest.mark.parametrize("place", range(200, 208))
def test_an_emission_line_without_a_continuum_is_whole_wherever_it_lies(program, rng, place):
    heights = 300 * np.exp(-0.5 * ((np.arange(400) - place) / 1.7) ** 2)
    frame = expose(rng, lines_at(np.full((400, 1), 48.3), 100, heights=heights[:, None]))
    got = program.measure(frame, "--scene=spectrum")
    assert (got["status"][place - 2 : place + 3] == "ok").all()
