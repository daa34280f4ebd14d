"""`homolog extract`, and the options that choose among a volume's segments."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from homolog.app.cli.common import DeviceOption, Force, Json, check_output, emit, progress_bar
from homolog.engine.progress import portion

if TYPE_CHECKING:
    from homolog.engine.formats import Segment

UNFIT_FOR_FILE_NAMES = re.compile(r'[\\/:*?"<>|\x00-\x1f]|^\.')

Labels = Annotated[
    list[str] | None,
    typer.Option("--label", help="A segment of a segmentation, by number or name, or 'all'. Repeat it for several."),
]
Threshold = Annotated[
    float | None, typer.Option("--threshold", help="For a grey-level scan: the least brightness of the shape.")
]


def extract(
    volume: Annotated[Path, typer.Argument(help="A segmentation, or a scan with --threshold.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="The folder for the surfaces.")],
    labels: Labels = None,
    threshold: Threshold = None,
    device: DeviceOption = "auto",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write the smooth surface of each segment as a PLY file, in LPS world coordinates."""
    from homolog.engine import formats
    from homolog.engine.storage import atomic_files

    check_output(output, [volume], force)
    choice = formats.SegmentChoice.of(labels, threshold)
    with progress_bar() as progress:
        segmentation = formats.read_segmentation(volume, choice, portion(progress, 0, 0.2))
        chosen, parts = segmentation.chosen(choice, each=True), []
        with atomic_files(output) as draft:
            for k, (segment, name) in enumerate(zip(chosen, _file_names(chosen), strict=True)):
                share = portion(progress, 0.2 + 0.8 * k / len(chosen), 0.2 + 0.8 * (k + 1) / len(chosen))
                shape = segmentation.shape([segment], share)
                formats.save(shape, draft / name)
                parts.append(describe(segment) | {"file": str(output / name), "repairs": list(shape.repairs)})
    emit({"parts": parts}, as_json)


def describe(segment: "Segment") -> dict[str, Any]:
    return {key: value for key, value in segment._asdict().items() if value is not None}


def _file_names(segments: "list[Segment]") -> list[str]:
    """A segment's name is the user's text, and may hold anything."""
    stems = [UNFIT_FOR_FILE_NAMES.sub("_", segment.name).encode()[:200].decode(errors="ignore") for segment in segments]
    folded = [stem.casefold() for stem in stems]
    return [
        f"{stem} {segment.label}.ply" if folded.count(stem.casefold()) > 1 else f"{stem}.ply"
        for stem, segment in zip(stems, segments, strict=True)
    ]
