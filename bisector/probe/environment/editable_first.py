"""Makes an editable install win over a folder of the same name beside the workload.

Otherwise a benchmark in one checkout would measure that checkout on both sides. A copy of this file is in each venv
that borrows such an install, where a .pth file loads it. It imports only what a bare interpreter has loaded already.
"""

import sys

PATH_FINDER = sys.modules["_frozen_importlib_external"].PathFinder


class EditableFirst:
    def __init__(self, folders):  # type: (dict[str, str]) -> None
        self._folders = folders

    def find_spec(self, name, path=None, target=None):  # type: (str, object, object) -> object
        found = PATH_FINDER.find_spec(name, [self._folders[name]]) if name in self._folders else None
        return found if found and found.has_location else None  # a namespace has parts elsewhere too


def install(folders):  # type: (dict[str, str]) -> None
    """`folders` has each top-level module's. The install's own import hook, if it comes first, stays first."""
    sys.meta_path.insert(sys.meta_path.index(PATH_FINDER), EditableFirst(folders))  # type: ignore[arg-type]
