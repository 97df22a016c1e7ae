"""Watches imports: times those of the package under test, and tells when a framework has loaded."""

import importlib.machinery
import sys
from _thread import get_ident
from typing import TYPE_CHECKING, Any, Callable, Optional, Sequence

from .. import BARE_MODULES, clock
from ..protocol import Span

if TYPE_CHECKING:
    from ..protocol import Phase


class Imports:
    def __init__(
        self, modules: Sequence[str], on_load: Callable[[str], None], enter: "Callable[[Phase], Phase]"
    ) -> None:
        self.span: Optional[Span] = None
        self.computed = 0.0
        """The importing thread's CPU time within that span."""
        self.compiled = 0
        self.timed_modules, self._on_load, self._enter = set(modules), on_load, enter
        self.around: Optional[Callable[[Callable[[], Any], str, str], Any]] = None
        """For a profile. It gets a function that makes the import, the module's name, and the importing file."""
        self._inside, self._thread = False, get_ident()
        # The interpreter calls this function only for a module that is not loaded yet. Replacing
        # `__import__` would also tax every import statement inside a timed function.
        bootstrap: Any = sys.modules["_frozen_importlib"]
        self._find_and_load, bootstrap._find_and_load = bootstrap._find_and_load, self._load
        self._count_compiling()

    def _count_compiling(self) -> None:
        loader: Any = importlib.machinery.SourceFileLoader
        original = loader.source_to_code

        def source_to_code(this: Any, data: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
            if "site-packages" in str(path):
                self.compiled += 1
            return original(this, data, path, *args, **kwargs)

        loader.source_to_code = source_to_code

    def _load(self, name: str, *args: Any, **kwargs: Any) -> Any:
        if self.around:
            return self.around(lambda: self._timed(name, args, kwargs), name, _importer())
        return self._timed(name, args, kwargs)

    def _timed(self, name: str, args: Any, kwargs: Any) -> Any:
        ours = name.partition(".")[0] in self.timed_modules and get_ident() == self._thread
        if self._inside or not ours:
            module = self._find_and_load(name, *args, **kwargs)
            self._on_load(name)
            return module
        self._inside = True
        outer_phase = self._enter("import")
        computed, start = clock.computed(), clock.start()
        try:
            module = self._find_and_load(name, *args, **kwargs)
            self._on_load(name)
            return module
        finally:
            self.span = clock.since(start).plus(self.span or Span())
            self.computed += clock.computed() - computed
            self._inside = False
            self._enter(outer_phase)


def is_loading(module: str) -> bool:
    return bool(getattr(sys.modules[module].__spec__, "_initializing", False))


def _importer() -> str:
    frame: Any = sys._getframe(2)
    while frame.f_back and frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    return str(frame.f_code.co_filename)


def forget_the_probes() -> None:
    """From here on, an import costs what it does in a bare interpreter. We keep our own hold on what we use."""
    for name in set(sys.modules) - BARE_MODULES:
        if not name.startswith(__name__.partition(".")[0]):
            del sys.modules[name]
