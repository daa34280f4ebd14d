"""Vertex arrays carried between a study's template and each specimen's own mesh, by the fitted warps."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from homolog.engine.errors import NOTICES
from homolog.engine.formats import mesh_name, save
from homolog.engine.populations.running.tasks import Failure, Runner, Shared, Task
from homolog.engine.populations.study import Study
from homolog.engine.progress import Progress
from homolog.engine.registration import Warp
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.subject import Subject
from homolog.engine.transfer import arrays_to_source, arrays_to_target

_WAYS = {"on_target": arrays_to_target, "on_source": arrays_to_source}


def write_carried_arrays(
    draft: Path, study: Study, template: Subject, folders: Mapping[str, Path], runner: Runner, progress: Progress
) -> None:
    """NAME/on_target.ply and NAME/on_source.ply. A specimen that lacks an array is named, and the others go on."""
    wanted = {"on_target": study.options.carry, "on_source": study.options.carry_back}
    shared, fitted = Shared(template), study.fitted if any(wanted.values()) else []

    def tasks() -> Iterator[tuple[tuple[str, str], Task[Shape]]]:
        for row, specimen in enumerate(fitted):
            progress(row / len(fitted), "Carrying the arrays")
            warp = Warp.load(folders[specimen.name] / "warp.npz", study.settings.device)
            pair = warp, shared, study.load_specimen(specimen), study.settings.mask
            yield from (
                ((specimen.name, way), partial(_carry, way, names, *pair)) for way, names in wanted.items() if names
            )

    for (name, way), result in runner.run(tasks(), lambda *_: progress(1, "Carrying the arrays")):
        if isinstance(result, Failure):
            logging.getLogger(NOTICES).warning(result.cause)
        else:
            save(result, draft / name / mesh_name(way, result))


def _carry(
    way: str, names: Sequence[str], warp: Warp, template: Shared[Subject], own: Subject, mask: str | None, _: Progress
) -> Shape:
    return _WAYS[way](warp, template.value, own, names, mask=mask)
