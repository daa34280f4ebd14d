"""Writes pictures and animations."""

import importlib.util
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from homolog.app.state.document import Document
from homolog.app.state.morphs import Still
from homolog.engine.errors import HomologError, InputError, needs_extra
from homolog.engine.progress import Progress
from homolog.engine.storage import atomic_write

PICTURE_SUFFIXES = (".png", ".tif", ".tiff", ".jpg", ".jpeg", ".pdf")
OPAQUE_SUFFIXES = (".jpg", ".jpeg", ".pdf")
ANIMATION_SUFFIXES = (".gif", ".mp4")
FRAMES = 30
FRAMES_PER_SECOND = 20
HOLD_SECONDS = 0.8
NO_VIDEO = needs_extra("MP4", "video")
PALETTE_FRAMES = 8


def can_write_video() -> bool:
    return importlib.util.find_spec("imageio_ffmpeg") is not None


def writable_animations() -> tuple[str, ...]:
    return ANIMATION_SUFFIXES if can_write_video() else (".gif",)


def check_suffix(path: Path, suffixes: tuple[str, ...]) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name must end in one of {', '.join(suffixes)}")


def save_picture(path: Path, image: Image.Image, dpi: float | None = None) -> None:
    """With `dpi`, the file says how large it prints."""
    check_suffix(path, PICTURE_SUFFIXES)
    suffix = path.suffix.lower()
    opaque = suffix in OPAQUE_SUFFIXES
    if opaque and image.mode == "RGBA":
        raise InputError(f"{path}: {suffix[1:].upper()} cannot be transparent here; use .png")
    options: dict[str, Any] = {"dpi": (dpi, dpi)} if dpi else {}
    options |= {"quality": 95} if opaque else {"compression": "tiff_lzw"} if suffix != ".png" else {}
    with atomic_write(path) as draft:
        image.save(draft, None, **options)


def in_detail(document: Document) -> Document:
    """With every vertex of the displayed result computed for the timeline's moment."""
    course, time = document.course, document.view.time
    still = Still(course, time, course.detail_at(time)) if course and time < 1 else None
    return replace(document, still=still, playing=False)


def animate(
    document: Document, frames: int, snapshot: Callable[[Document], Image.Image], progress: Progress, detail: bool
) -> Iterator[Image.Image]:
    """The timeline from start to end. Without `detail`, a large shape is drawn as it is during playback."""
    for index, time in enumerate(np.linspace(0, 1, frames).tolist()):
        progress(index / frames, "Rendering the animation")
        frame = document.with_view(time=time)
        yield snapshot(in_detail(frame) if detail else replace(frame, still=None, playing=True))


def save_animation(path: Path, images: Iterable[Image.Image]) -> None:
    """The last frame is held for a moment."""
    check_suffix(path, ANIMATION_SUFFIXES)
    write = _write_gif if path.suffix.lower() == ".gif" else _write_video
    with atomic_write(path) as draft:
        write(draft, iter(images))


def _write_gif(path: Path, images: Iterator[Image.Image]) -> None:
    """With one palette for all frames, or whatever stands still would flicker."""
    packed = [(image.size, zlib.compress(image.tobytes(), 1)) for image in images]

    def unpacked(index: int) -> Image.Image:
        return Image.frombytes("RGB", packed[index][0], zlib.decompress(packed[index][1]))

    palette = _palette(map(unpacked, np.linspace(0, len(packed) - 1, PALETTE_FRAMES).astype(int).tolist()))
    frames = [unpacked(index).quantize(palette=palette, dither=Image.Dither.NONE) for index in range(len(packed))]
    durations = [1000 / FRAMES_PER_SECOND] * (len(frames) - 1) + [1000 * HOLD_SECONDS]
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=durations, loop=0)


def _palette(images: Iterable[Image.Image]) -> Image.Image:
    """A colour counts by the square root of its pixels, so that a legend or an axis is not outvoted by the backdrop."""
    packed = np.concatenate([np.asarray(image.convert("RGBX")).view(np.uint32).ravel() for image in images])
    colours, pixels = np.unique(packed, return_counts=True)
    votes = colours.repeat(np.sqrt(pixels).astype(int)).view(np.uint8).reshape(1, -1, 4)[..., :3]
    return Image.fromarray(votes).quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=3)


def _write_video(path: Path, images: Iterator[Image.Image]) -> None:
    if not can_write_video():
        raise HomologError(NO_VIDEO)
    from imageio_ffmpeg import write_frames

    image = next(images)
    writer = write_frames(str(path), image.size, fps=FRAMES_PER_SECOND, quality=8, macro_block_size=2)
    writer.send(None)
    try:
        writer.send(image.tobytes())
        for image in images:
            writer.send(image.tobytes())
        for _ in range(round(HOLD_SECONDS * FRAMES_PER_SECOND)):
            writer.send(image.tobytes())
    finally:
        writer.close()
