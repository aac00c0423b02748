"""Names the Debian releases that carry Linux 6.12."""

import platform
from contextlib import suppress

RELEASES = ("bookworm", "trixie")


def default_release() -> str:
    """Chooses this machine's own Debian release if it will do, since its mirror is known to work."""
    with suppress(OSError):
        if platform.freedesktop_os_release().get("VERSION_CODENAME") == "bookworm":
            return "bookworm"
    return "trixie"
