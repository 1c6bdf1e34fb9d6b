"""Video: its samples, its orientation, and the places of its frames."""

import json
import struct

import numpy as np
import pytest
import samples
from library_files import FRAMES, ffmpeg, needs_readers, write_videos
from reading import check, read, save
from samples import HEIGHT, WIDTH

pytestmark = [pytest.mark.cpu, needs_readers]
GRAY = samples.noise(24, dtype="u1", most=255)
ALL_FRAMES = "-vsync passthrough"


def test_video_samples_are_as_stored(program):
    yuv, gbr = samples.noise(4, 3, most=1023), samples.noise(4, 3)
    gray = samples.noise(4, dtype="u1", most=255)
    uneven = "-vf setpts=N*N*7"
    wanted = {}
    for name, frames, pixel_format, options, expected in [
        ("concat:a|%d.avi", gray, "gray", "-c:v rawvideo -f avi", gray),
        ("palette.avi", np.pad(gray.reshape(4, -1), ((0, 0), (0, 1024))), "pal8", "-c:v rawvideo", gray),
        ("uneven.mkv", FRAMES, "gray16le", f"-c:v ffv1 {uneven}", FRAMES),
        ("luma.mov", yuv, "yuv444p10le", "-c:v ffv1", yuv[:, 0]),
        ("colour.mkv", gbr, "gbrp12le", "-c:v ffv1", samples.luma(np.moveaxis(gbr[:, [2, 0, 1]], 1, -1))),
    ]:
        write_videos(program, frames, pixel_format, {name: options})
        wanted[name] = expected
    yuyv = gray[..., :36].copy()
    write_videos(program, yuyv, "yuyv422", {"webcam.avi": "-c:v rawvideo"}, f"18x{HEIGHT}")
    wanted["webcam.avi"] = yuyv[..., ::2]
    check(read(program, *wanted)[0], wanted)


def test_video_in_colour_on_request(program):
    rgb = np.tile(np.array([200, 40, 90], "u1"), (3, HEIGHT, WIDTH, 1))
    names = write_videos(program, rgb, "rgb24", {"a.mkv": "-c:v ffv1 -pix_fmt yuv444p"})
    check(read(program, *names, "--channel", "red")[0], {"a.mkv": rgb[..., 0]}, tolerance=2)


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuvj422p"])
def test_video_colours_are_ffmpegs_exact_ones(program, pixel_format):
    rgb = samples.noise(2, 3, dtype="u1", most=255).transpose(0, 2, 3, 1)
    name = write_videos(program, rgb, "rgb24", {"a.avi": f"-c:v mjpeg -strict -1 -pix_fmt {pixel_format}"})[0]
    words = "-sws_flags bicubic+accurate_rnd+full_chroma_int+bitexact -pix_fmt rgb24 -f rawvideo -"
    wanted = np.frombuffer(ffmpeg("-i", program.folder / name, *words.split()), "u1").reshape(rgb.shape)
    for index, channel in enumerate(["red", "green", "blue"]):
        check(read(program, name, "--channel", channel)[0], {name: wanted[..., index]})


def test_damaged_video_gives_only_sound_frames(program):
    """Frames that the codec reorders must keep their numbers, and those that it patches up must not come."""
    frames = program.line_stack(60, 48, 64, amplitude=100)[0].clip(0, 255).astype("u1")
    outputs = {
        "a.mkv": "-c:v mpeg4 -bf 2 -q:v 2",
        "a.mp4": "-c:v mpeg4 -bf 2 -q:v 2 -movflags faststart",
        "a.avi": "-c:v mpeg4 -q:v 2",
    }
    names = write_videos(program, frames, "gray", outputs, "64x48")
    whole, _ = read(program, *names)
    for name in names:
        content = program.read_bytes(name)
        middle = len(content) * 2 // 3
        save(
            program,
            {
                name: content[:middle]
                + (content[:3000] + content[middle + 3000 :] if name == "a.avi" else b"")
            },
        )
    found, messages = read(program, *names, status=1)
    for name in names:
        assert 25 < len(found[name]) < 45 and f"{name}: after {len(found[name])} whole frames" in messages
    check(found, {name: list(whole[name].values())[: len(found[name])] for name in names})


def test_gray_quicktime_and_full_range_nv12(program):
    options = {"raw.mov": "-c:v rawvideo", "rle.mov": "-c:v qtrle"}
    gray = np.ascontiguousarray(GRAY[:3, :18, :36])
    names = write_videos(program, gray, "gray", options, "36x18")
    nv12 = np.concatenate([gray, np.full((3, 9, 36), 128, "u1")], 1)
    words = "-f rawvideo -pix_fmt nv12 -color_range pc -s 36x18 -i - -c:v rawvideo"
    ffmpeg(*words.split(), program.folder / "nv12.mkv", stdin=nv12.tobytes())
    check(read(program, *names, "nv12.mkv")[0], dict.fromkeys([*names, "nv12.mkv"], gray))


def test_a_video_is_turned_as_its_matrix_says(program):
    content = program.read_bytes(*write_videos(program, GRAY[:2], "gray", {"a.mov": "-c:v ffv1"}))
    matrix = content.index(b"tkhd") + 44

    def turned(a, b, c, d):
        return (
            content[:matrix]
            + struct.pack(">5i", *(round(65536 * x) for x in (a, b, 0, c, d)))
            + content[matrix + 20 :]
        )

    ways = {
        "right.mov": ((0, 1, -1, 0), np.rot90(GRAY[:2], -1, (1, 2))),
        "left.mov": ((0, -1, 1, 0), np.rot90(GRAY[:2], 1, (1, 2))),
        "over.mov": ((-1, 0, 0, -1), GRAY[:2, ::-1, ::-1]),
        "mirrored.mov": ((-1, 0, 0, 1), GRAY[:2, :, ::-1]),
    }
    save(
        program,
        {name: turned(*way) for name, (way, _) in ways.items()} | {"askew.mov": turned(0.8, 0.6, -0.6, 0.8)},
    )
    found, messages = read(program, *ways, "askew.mov", status=1)
    check(found, {name: frames for name, (_, frames) in ways.items()})
    assert "askew.mov: the video is to be turned by other than a right angle" in messages


def test_a_containers_crop_is_passed_over(program):
    content = program.read_bytes(
        *write_videos(program, GRAY[:2], "gray", {"a.mkv": "-c:v ffv1 -write_crc32 0"})
    )
    # PixelCropLeft takes the place of DisplayUnit.
    spare = b"\x54\xb2\x81\x04"
    assert content.count(spare) == 1
    check(
        read(program, *save(program, {"a.mkv": content.replace(spare, b"\x54\xcc\x81\x04")}))[0],
        {"a.mkv": GRAY[:2]},
    )


def without(*frames):
    return f"-vf select='not({'+'.join(f'eq(n,{frame})' for frame in frames)})' {ALL_FRAMES}"


@pytest.mark.native
def test_dropped_frames_keep_their_numbers(program):
    dropped = 1, 8, 9, 10, 22
    codecs = {
        "a.mkv": "ffv1",
        "a.avi": "rawvideo",
        "a.mov": "ffv1",
        "b.mp4": "libx264 -qp 0 -pix_fmt gray",
        "c.mp4": "mpeg4 -bf 2",
    }
    write_videos(
        program, GRAY, "gray", {name: f"{without(*dropped)} -c:v {codec}" for name, codec in codecs.items()}
    )
    found, messages = read(program, *codecs)
    kept = {number: frame for number, frame in enumerate(GRAY) if number not in dropped}
    assert list(found.pop("c.mp4")) == list(kept)
    check(found, dict.fromkeys(found, kept))
    assert all(
        f"{name}: its time stamps show 5 dropped frames, the first of them number 1" in messages
        for name in codecs
    )
    shards = [read(program, "a.mkv", "--shard", f"{i}/3")[0]["a.mkv"] for i in range(3)]
    check({"a.mkv": shards[0] | shards[1] | shards[2]}, {"a.mkv": kept})


def test_late_frames_are_no_dropped_ones(program):
    late = "-vf settb=1/1000,setpts='40*N+if(eq(mod(N,9),4),34,0)+if(gte(N,20),80,0)' -enc_time_base 1/1000"
    names = write_videos(program, GRAY, "gray", {"a.mkv": f"{late} {ALL_FRAMES} -c:v ffv1"})
    check(
        read(program, *names)[0],
        {"a.mkv": {number + 2 * (number >= 20): frame for number, frame in enumerate(GRAY)}},
    )


def test_dropped_frames_keep_pairs_maps_and_points_in_place(program):
    lit = program.line_stack(8, 24, 64, amplitude=80)[0].astype("u1")
    frames = np.stack([lit, np.full_like(lit, 50)], 1).reshape(16, 24, 64)
    options = {"whole.mkv": "-c:v ffv1", "gaps.mkv": f"{without(4, 5, 9)} -c:v ffv1"}
    write_videos(program, frames, "gray", options, "64x24")
    rig = {
        "camera_matrix": [[70, 0, 32], [0, 70, 12], [0, 0, 1]],
        "distortion": [0] * 4,
        "plane": [1, 0, 0.5, -200],
    }
    (program.folder / "rig.json").write_text(json.dumps(rig | {"step": [0, 0, 3]}))
    words = "--pairs", "on-off", "--calibration", "rig.json", "--map"
    program.run("whole.mkv", *words, "whole.tif")
    assert "gaps.mkv: frame 8: --pairs" in program.run("gaps.mkv", *words, "gaps.tif", status=1).stderr
    wanted = program.read_tiff("whole.tif")
    assert np.isfinite(wanted).mean() > 0.9
    wanted[0, [2, 4]] = np.nan
    np.testing.assert_array_equal(program.read_tiff("gaps.tif"), wanted)


@pytest.mark.parametrize("name", ["a.avi", pytest.param("a.mkv", marks=pytest.mark.native)])
def test_a_bad_motion_jpeg_frame_costs_only_itself(program, name):
    write_videos(program, GRAY, "gray", {name: "-c:v mjpeg -q:v 2 -pix_fmt yuvj444p"})
    whole, content = read(program, name)[0][name], bytearray(program.read_bytes(name))
    starts = [at for at in range(len(content)) if content[at : at + 3] == b"\xff\xd8\xff"]
    assert len(starts) == len(GRAY)
    content[starts[5] : starts[5] + 500] = bytes(500)  # the decoder gives no frame
    scan = content.index(b"\xff\xda", starts[17]) + 40
    content[scan : scan + 60] = b"\xff\x00" * 30  # it gives one that is patched up
    found, messages = read(program, *save(program, {name: bytes(content)}), status=1)
    check(found, {name: {number: frame for number, frame in whole.items() if number not in (5, 17)}})
    assert f"{name}: frame 5" in messages and f"{name}: frame 17" in messages


def test_frames_that_an_avi_has_lost_move_no_others(program):
    write_videos(program, GRAY, "gray", {"a.avi": "-c:v mjpeg -q:v 2"})
    whole, content = read(program, "a.avi")[0]["a.avi"], program.read_bytes("a.avi")
    middle = len(content) * 2 // 3
    found, _ = read(
        program,
        *save(program, {"a.avi": content[:middle] + b"x" * 3000 + content[middle + 3000 :]}),
        status=1,
    )
    assert len(found["a.avi"]) > 10
    check(found, {"a.avi": {number: whole[number] for number in found["a.avi"]}})
