"""A session that cannot have the provider that it asks for runs on the CPU, with at most a line in the log."""

import contextlib
import functools
from typing import Any, Optional, Set

from ..protocol import CPU_ONLY
from .base import Adapter

ON_A_CARD = {"CUDAExecutionProvider", "TensorrtExecutionProvider", "NvTensorRTRTXExecutionProvider"}
PROVIDERS_POSITION = 2
"""Among the arguments of `InferenceSession`."""


class OnnxRuntime(Adapter):
    def __init__(self, module: Any) -> None:
        super().__init__(module)
        self._asked: Set[str] = set()
        self._got: Set[str] = set()
        with contextlib.suppress(AttributeError, TypeError):
            module.InferenceSession.__init__ = self._watched(module.InferenceSession.__init__)

    def _watched(self, start: Any) -> Any:
        @functools.wraps(start)
        def watched(session: Any, *args: Any, **kwargs: Any) -> None:
            start(session, *args, **kwargs)
            with contextlib.suppress(Exception):
                self._got.update(session.get_providers())
                asked = args[PROVIDERS_POSITION] if len(args) > PROVIDERS_POSITION else kwargs.get("providers")
                self._asked.update(entry if isinstance(entry, str) else entry[0] for entry in asked or ())

        return watched

    def device(self) -> Optional[str]:
        if self._got & ON_A_CARD:
            return "gpu"
        return "cpu" if self._asked & ON_A_CARD else None

    def opens_contexts(self) -> bool:
        return bool(self._asked & ON_A_CARD)

    def refusal(self) -> Optional[str]:
        if self.device() != "cpu":
            return None
        with contextlib.suppress(AttributeError):
            if ON_A_CARD.isdisjoint(self.module.get_available_providers()):
                return CPU_ONLY
        return ""


ADAPTER = OnnxRuntime
