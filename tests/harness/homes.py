"""What a home folder holds, to compare it before a set-up and after an uninstall."""

import os
import re
import stat

# The stand-ins and the sessions write these, and ringdeck does not.
_NOT_RINGDECKS = re.compile(
    r"(bin|usb|work|\.claude/(listing|projects|sessions))(/.*)?|\w+[-.]calls|plugin-output-\w+"
)


def contents_of(home):
    """Each file's bytes and mode, each link's target, and each folder."""
    found = {}
    for path in home.rglob("*"):
        name = path.relative_to(home).as_posix()
        if _NOT_RINGDECKS.fullmatch(name):
            continue
        if path.is_symlink():
            found[name] = os.readlink(path)
        else:
            found[name] = path.is_file() and (path.read_bytes(), stat.S_IMODE(path.stat().st_mode))
    return found
