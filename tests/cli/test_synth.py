"""The test stacks and their true values."""

import numpy as np
import pytest

pytestmark = pytest.mark.cpu


def test_the_sample_is_what_synth_writes_everywhere(program):
    program.run("synth", "-o", "sample.tif", "--size", "320x192", "--frames", 4)
    assert program.read_bytes("sample.tif") == (program.root / "data/sample.tif").read_bytes()


@pytest.mark.parametrize(("amplitude", "offset"), [(20, 0.5), (40000, 9000)])
def test_frames_are_the_true_values_with_photon_noise(program, amplitude, offset):
    shape = "--sigma", 6, "--amplitude", amplitude, "--offset", offset
    program.run("synth", "-o", "a.tif", "--size", "61x200", "--frames", 5, "--deflate", *shape)
    truth = program.read_csv("a.truth.csv")
    assert list(truth["frame"] * 200 + truth["line"]) == list(range(1000))
    assert np.ptp(truth["center"]) > 5
    light = offset + amplitude * np.exp(-0.5 * ((np.arange(61) - truth["center"][:, None]) / 6) ** 2)
    noise = (program.read_tiff("a.tif").reshape(-1, 61) - light) / np.sqrt(light)
    assert np.abs(noise.mean(axis=0)).max() < 0.13
    assert noise.std() == pytest.approx(1, abs=0.015)


def test_the_seed_changes_the_noise_alone(program):
    for seed in 1, 2:
        program.run("synth", "-o", f"{seed}.tif", "--size", "30x9", "--seed", seed, "--truth", f"{seed}.csv")
    assert program.read_bytes("1.csv") == program.read_bytes("2.csv")
    assert np.mean(program.read_tiff("1.tif") == program.read_tiff("2.tif")) < 0.1
