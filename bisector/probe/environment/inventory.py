"""Prints what a Python is, and where it finds packages. Its text is run with `-c`, on Python 2.7 too, to tell it apart.

With the argument `packages` it also lists those. That is for an image, whose files cannot be read from outside.
"""

import sys

if __name__ == "__main__":
    sys.path[:] = filter(None, sys.path)  # the current folder may have a `json.py` of the user's

import io
import json
import os
import sysconfig


def _has_what_the_probe_needs():  # type: () -> bool
    """A Python that was built without some library lacks one of these."""
    try:
        for module in ("socket", "ctypes", "zlib"):
            __import__(module)
    except ImportError:
        return False
    return True


def _text(path):  # type: (str) -> str
    if not os.path.isfile(path):
        return ""
    with io.open(path, encoding="ascii", errors="ignore") as file:
        return file.read()


def _packages():  # type: () -> list[object]
    import email  # it takes longer than all the rest
    import glob

    packages = []  # type: list[object]
    for folder in sys.path:
        for info in glob.glob(os.path.join(folder, "*.*-info")):
            parts = [_text(os.path.join(info, name)) for name in ("METADATA", "PKG-INFO")]
            fields = email.message_from_string("".join(parts) or _text(info))
            listed = _text(os.path.join(info, "RECORD")) or _text(os.path.join(info, "top_level.txt"))
            tops = {line.split(",")[0].split("/")[0] for line in listed.splitlines()}
            if fields["Name"]:
                packages.append([fields["Name"], fields["Version"], sorted(tops)])
    return packages


def main():  # type: () -> None
    inventory = {
        "version": ".".join(map(str, sys.version_info[:3])),
        "build": sys.version,
        "extension_tag": sysconfig.get_config_var("SOABI") or "",
        "is_complete": _has_what_the_probe_needs(),
        "executable": sys.executable,
        "prefix": sys.prefix,
        "search_path": sys.path,
        "packages": _packages() if "packages" in sys.argv else [],
    }
    print("bisector-inventory " + json.dumps(inventory))


if __name__ == "__main__":
    main()
