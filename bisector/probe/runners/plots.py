"""Keeps a script that shows a plot from waiting for someone to close it. MPLBACKEND covers only the usual case."""

import functools
import sys
from typing import Any

WITH_A_WINDOW = ("tk", "qt", "gtk", "wx", "macosx", "webagg", "nbagg")
SHOWING = {
    "plotly.io._renderers": ("show",),
    "PIL.ImageShow": ("show",),
    "cv2": ("imshow", "namedWindow", "destroyWindow", "destroyAllWindows", "waitKey"),
}
NO_KEY = -1
"""What `waitKey` returns when nothing was pressed. The others' values go unread."""


def _without_a_window(module: Any, name: str) -> None:
    choose = getattr(module, name, None)
    if choose is None:
        return

    @functools.wraps(choose)
    def instead(backend: Any, *more: Any, **options: Any) -> Any:
        has_a_window = isinstance(backend, str) and backend.lower().startswith(WITH_A_WINDOW)
        return choose("agg" if has_a_window else backend, *more, **options)

    setattr(module, name, instead)


def loaded(name: str) -> None:
    module = sys.modules.get(name)
    if name == "matplotlib":
        _without_a_window(module, "use")
    elif name == "matplotlib.pyplot":
        _without_a_window(module, "switch_backend")
    for function in SHOWING.get(name, ()):
        if hasattr(module, function):
            setattr(module, function, lambda *_, **__: NO_KEY)
