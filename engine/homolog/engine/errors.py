"""The failures that are the user's to hear about; anything else is a bug."""

NOTICES = "homolog.notices"
"""The logger that tells of a mishap which the work has survived. Unless it is handled, that goes to standard error."""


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


def first_line(error: BaseException) -> str:
    """Another library's error, short enough to quote.

    >>> first_line(RuntimeError("launch failed\\nCompile with..."))
    'RuntimeError: launch failed'
    """
    return ": ".join([type(error).__name__, *str(error).strip().splitlines()[:1]])
