"""What an alignment has to say against itself, in plain words."""

from homolog.engine.alignment.start import Finding

OTHER_SIDE = Finding(
    "other side",
    "The source's mirror image fits better: one seems to be a left and the other a right. Allow mirroring.",
    {"mirror": "auto"},
)
NO_POSE = Finding(
    "unmatched",
    "No change of pose lays one shape well on the other. They may be too unlike, or a limb may be missing or fused to "
    "the body. Paired landmarks on the limbs can help.",
)
BROKEN_AND_POSED = Finding(
    "other pose",
    "One shape seems to be incomplete and also in another pose, and the two cannot be mended at once. Limbs that have "
    "moved may have been taken for missing. If little is missing, align by pose. Otherwise crop both shapes alike.",
    {"align": "pose"},
)


def ambiguous(piece: bool) -> Finding:
    cause = "The fragment is too plain to place: it fits" if piece else "The shapes fit"
    advice = "Three or more paired landmarks will settle it."
    return Finding("ambiguous", f"The position is ambiguous. {cause} about as well another way round. {advice}")


def stray(labels: tuple[str, ...]) -> Finding:
    names = ", ".join(map(repr, labels))
    which = f"The landmark pair {names} was" if len(labels) == 1 else f"The landmark pairs {names} were"
    why = "for disagreeing with the surfaces and with the other pairs. Check the placing on both shapes."
    return Finding("stray landmark", f"{which} left out {why}", landmarks=labels)


def contradicted(labels: tuple[str, ...]) -> Finding:
    message = (
        "The paired landmarks contradict the surfaces or each other. Check that each label marks the same point on "
        "both shapes, and that none are swapped."
    )
    return Finding("landmarks", message, landmarks=labels)
