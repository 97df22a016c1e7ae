"""Prints an image's Python version and packages as JSON. Its syntax suits Python 2.7 too, to be told apart."""

import email
import glob
import io
import json
import os
import sys


def _text(path):  # type: (str) -> str
    if not os.path.isfile(path):
        return ""
    with io.open(path, encoding="ascii", errors="ignore") as file:
        return file.read()


def main():  # type: () -> None
    packages = []
    for folder in filter(None, sys.path):
        for info in glob.glob(os.path.join(folder, "*.*-info")):
            parts = [_text(os.path.join(info, name)) for name in ("METADATA", "PKG-INFO")]
            fields = email.message_from_string("".join(parts) or _text(info))
            listed = _text(os.path.join(info, "RECORD")) or _text(os.path.join(info, "top_level.txt"))
            tops = {line.split(",")[0].split("/")[0] for line in listed.splitlines()}
            if fields["Name"]:
                packages.append([fields["Name"], fields["Version"], sorted(tops)])
    version = ".".join(map(str, sys.version_info[:3]))
    print(json.dumps({"python": version, "executable": sys.executable, "packages": packages}))


if __name__ == "__main__":
    main()
