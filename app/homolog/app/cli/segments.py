"""The options that choose among a volume's segments."""

from typing import Annotated

import typer

Labels = Annotated[
    list[str] | None,
    typer.Option("--label", help="A segment of a segmentation, by number or name. Repeat it to join several."),
]
Threshold = Annotated[
    float | None, typer.Option("--threshold", help="For a grey-level scan: the least brightness of the shape.")
]
