"""Changes some files as Python compiles them, in whichever way it comes to run them."""

import importlib.machinery
import importlib.util
import os
import runpy
import sys
from typing import Any

LAUNCH = os.path.join(os.path.dirname(__file__), "launch.py")


class Rewriter:
    def is_for(self, file: str) -> bool:
        raise NotImplementedError

    def rewritten(self, text: str, file: str) -> Any:
        """Its syntax tree."""
        raise NotImplementedError

    def begin(self) -> None:
        """Rewritten code is never taken from bytecode, nor saved as that."""
        loader: Any = importlib.machinery.SourceFileLoader
        get_code = loader.get_code

        def get_rewritten_code(this: Any, name: str) -> Any:
            if not self.is_for(this.path):
                return get_code(this, name)
            return self.compile(this.get_data(this.path), this.path)

        loader.get_code = get_rewritten_code
        vars(runpy)["compile"] = self.compile

    def compile(self, source: Any, file: str, mode: str = "exec") -> Any:
        if self.is_for(file):
            source = self.rewritten(importlib.util.decode_source(source) if isinstance(source, bytes) else source, file)
        return compile(source, file, mode, dont_inherit=True)

    def restart_if_for_the_main_script(self) -> None:
        """Python compiles the script that it is started with where nothing can reach. So `launch.py` runs it."""
        with open("/proc/self/cmdline", "rb") as file:
            words = os.fsdecode(file.read()).split("\0")[1:-1]
        for place, word in enumerate(words):
            if word[:2] in ("-c", "-m") or word == "-":
                return
            if not word.startswith("-") and words[place - 1 : place] not in (["-W"], ["-X"]):
                if self.is_for(word):
                    os.execv(sys.executable, [sys.executable, *words[:place], LAUNCH, *words[place:]])
                return
