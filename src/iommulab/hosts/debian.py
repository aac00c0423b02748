"""The Debian releases that carry Linux 6.12."""

import platform
from contextlib import suppress

RELEASES = ("bookworm", "trixie")


def default_release() -> str:
    """This machine's own Debian release where it will do, because its mirror is known to work."""
    with suppress(OSError):
        if platform.freedesktop_os_release().get("VERSION_CODENAME") == "bookworm":
            return "bookworm"
    return "trixie"
