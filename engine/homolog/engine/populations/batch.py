"""One template, or several, registered to every specimen."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from homolog.engine.errors import InputError
from homolog.engine.formats import ShapeLike
from homolog.engine.populations.folder import Facts, check_folder, claimed, fill
from homolog.engine.populations.inputs import find_inputs, fingerprint
from homolog.engine.populations.landmarks import in_order_of
from homolog.engine.populations.results import require_fitted, save_specimen, summarise
from homolog.engine.populations.settings import Workers
from homolog.engine.populations.study import Study
from homolog.engine.populations.templates import Template
from homolog.engine.populations.workers import open_crew
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.registration import register
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import PathLike

_DEFAULTS, _LOCAL = RegistrationSettings(), Workers()


def run_batch(
    template: ShapeLike | Template,
    targets: PathLike | Iterable[PathLike],
    output: PathLike,
    settings: RegistrationSettings = _DEFAULTS,
    *,
    landmarks: Landmarks | PathLike | None = None,
    more_templates: Sequence[Template] = (),
    snap: bool = False,
    workers: Workers = _LOCAL,
    force: bool = False,
    progress: Progress = silent,
) -> Study:
    """Register the template to each of the files and folders `targets`, and carry its landmarks over.

    With `more_templates`, each landmark is the median of all their estimates; `snap` moves it onto the surface.
    A target that fails has an `error` in its row. Run again, this redoes only what is missing or has changed.

    >>> from homolog.resources import demo_paths
    >>> study = run_batch(demo_paths()[0], demo_paths()[1], "study", RegistrationSettings(preset="fast"))
    >>> study.specimens[0].relative_distance < 0.01
    True
    """
    first = template if isinstance(template, Template) else Template.of(template, landmarks, portion(progress, 0, 0))
    templates, inputs, folder = (first, *more_templates), find_inputs(targets), Path(output)
    for other in more_templates:
        if first.landmarks is None or other.landmarks is None:
            raise InputError("several templates only serve to place landmarks, so each of them needs its own")
        in_order_of(first.landmarks, other.landmarks)
    files = [file for each in templates for file in each.files] + [each.path for each in inputs]
    check_folder(folder, "batch", files, force)
    recipe = fingerprint("batch", *(each.digest for each in templates), settings, snap)
    maker = partial(_register_all, templates, settings, snap)
    with open_crew(workers, settings.device, len(inputs)) as crew, claimed(folder, "batch") as earlier:
        filled = fill(folder, inputs, recipe, lambda _: maker, crew, progress, "Registering")
        require_fitted(filled, 1)
        study = summarise(folder, "batch", first, inputs, filled, earlier)
        study.save()
    return study


def _register_all(
    templates: Sequence[Template],
    settings: RegistrationSettings,
    snap: bool,
    target: Shape,
    folder: Path,
    progress: Progress,
) -> Facts:
    shares = [portion(progress, row / len(templates), (row + 1) / len(templates)) for row in range(len(templates))]
    registrations = [
        register(template.shape, target, settings, source_landmarks=template.landmarks, progress=share)
        for template, share in zip(templates, shares, strict=True)
    ]
    return save_specimen(registrations, folder, snap)
