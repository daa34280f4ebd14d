"""The failures that are the user's to hear about; anything else is a bug."""


class HomologError(Exception):
    """A failure whose message is one plain line that names the cause."""


class InputError(HomologError, ValueError):
    """A file, shape or setting that Homolog cannot work with."""


class DeviceError(HomologError):
    """The chosen device is missing or out of memory."""


class Cancelled(Exception):
    """Raised by a progress callback to abandon the work."""


def needs_extra(use: str, extra: str) -> str:
    """What to say when an optional library is missing. Homolog is on no package index, so pip is given the clone."""
    return f'{use} needs the {extra} extra: in your clone of Homolog, run pip install -e ".[{extra}]"'
