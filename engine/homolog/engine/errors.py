"""The failures that are the user's to hear about; anything else is a bug."""


class HomologError(Exception):
    """A failure whose message is one plain line that names the cause."""


class InputError(HomologError, ValueError):
    """A file, shape or setting that Homolog cannot work with."""


class DeviceError(HomologError):
    """The chosen device is missing or out of memory."""


class Cancelled(Exception):
    """Raised by a progress callback to abandon the work."""
