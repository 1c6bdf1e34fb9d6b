"""The three formats of results, and the stage images."""

import gzip
import json
import os
import zlib

import numpy as np
import pytest
import tifffile

pytestmark = pytest.mark.cpu

NUMBERS = ["center", "center_err", "sigma", "amplitude", "offset", "rms"]
STATUSES = ["ok", "no_peak", "saturated", "edge", "poor_fit"]


@pytest.fixture
def inputs(program):
    frames, _ = program.line_stack(5)
    frames[1] = 7
    return [program.write_tiff(frames, "a.tif"), program.write_tiff(frames[2:, :9, 3:], "sub/b.tif")]


def test_csv_holds_the_records_of_npy(program, inputs):
    program.run(*inputs, "-o", "out.npy", "--report", "report.json")
    records = program.read_npy("out.npy")
    rows = ["source,frame,line,peak," + ",".join(NUMBERS) + ",status"]
    for record in records:
        cells = [inputs[record["source"]], *(str(record[name]) for name in ("frame", "line", "peak"))]
        cells += [f"{record[name]:#.7g}".replace("nan", "") for name in NUMBERS]
        rows.append(",".join([*cells, STATUSES[record["status"]]]))
    assert len(records) == 5 * 12 + 3 * 9
    assert program.run(*inputs).stdout == "\n".join(rows) + "\n"
    assert rows[13] == "a.tif,1,0,0,,,,,,,no_peak"

    checksum = zlib.crc32(records.view(np.uint8).reshape(-1, 48)[:, 4:].tobytes())
    assert int(json.loads(program.read_bytes("report.json"))["result_checksum"], 16) == checksum


def test_gzip_is_one_member_whatever_the_batches(program, inputs):
    program.run(*inputs, "-o", "one.csv.gz", "--batch", 1, "--threads", 3)
    program.run(*inputs, "-o", "MANY.CSV.GZ", "--batch", 4)
    packed = program.read_bytes("one.csv.gz")
    assert packed == program.read_bytes("MANY.CSV.GZ")
    assert (
        zlib.decompress(packed, wbits=31) == gzip.decompress(packed) == program.run(*inputs).stdout.encode()
    )


@pytest.mark.parametrize(
    "words", [["-o", "out.xlsx"], ["--save", "gray=g.png"], ["--preview", "p.jpg"], ["--map", "m.csv"]]
)
def test_a_name_that_promises_another_format_is_refused(program, inputs, words):
    assert "must end in" in program.run(*inputs, *words, status=2).stderr
    assert sorted(path.name for path in program.folder.iterdir()) == ["a.tif", "sub"]


def assert_sources(program, shown_by_name):
    frames, _ = program.line_stack(1, 1)
    names = [program.write_tiff(frames, name) for name in shown_by_name]
    assert list(program.parse_csv(program.run("--", *names).stdout)["source"]) == list(shown_by_name.values())


def test_names_stay_text(program):
    formulas = ["=1+1.tif", "+1.tif", "-1.tif", "@x.tif", "\uff1d1.tif"]
    plain = ["a,b.tif", "a;=1.tif", "Größe 测量 %s%n.tif"]
    assert_sources(program, {name: "./" + name for name in formulas} | {name: name for name in plain})


@pytest.mark.posix
def test_names_that_only_posix_allows(program):
    plain = ['a "b".tif', "two\nlines.tif", "back\\slash.tif"]
    broken = {b"gr\xf6\xdfe.tif": "gr%F6%DFe.tif", b"\xc0\xaf\xed\xa0\x80\xe2\x82": "%C0%AF%ED%A0%80%E2%82"}
    shown = {os.fsdecode(name): text for name, text in broken.items()} | {"\t=1.tif": "./\t=1.tif"}
    assert_sources(program, shown | {name: name for name in plain})


@pytest.mark.windows
def test_folders_are_parted_by_slashes(program, inputs):
    assert program.measure(inputs[1].replace("/", "\\"))["source"][0] == "sub/b.tif"


def test_saved_frames_may_differ_in_size(program, inputs):
    program.run(*inputs, "--save", "gray=gray.tif", "--batch", 2)
    expected = [*program.read_tiff(inputs[0]), *program.read_tiff(inputs[1])]
    with tifffile.TiffFile(program.folder / "gray.tif") as file:
        for page, frame in zip(file.pages, expected, strict=True):
            np.testing.assert_array_equal(page.asarray(), frame.astype(np.float32), strict=True)


def test_saved_frames_hold_one_kind_of_nan(program):
    frames = program.line_stack(1)[0].astype(np.float32)
    frames[0, 2, 5], frames[0, 9, 40:42] = np.uint32(0xFFC01234).view(np.float32), (np.inf, -np.inf)
    stages = "gray", "denoised", "normalized"
    program.run(program.write_tiff(frames), *(f"--save={stage}={stage}.tif" for stage in stages))
    for stage in stages:
        saved = program.read_tiff(f"{stage}.tif")
        assert set(saved.view(np.uint32)[np.isnan(saved)]) == {0x7FC00000}
