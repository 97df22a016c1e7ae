"""What a build for some CUDA needs of the driver, the cards and the machine."""

import contextlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from functools import cache

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from bisector.environments.recipes import Build
from bisector.environments.target import Target
from bisector.model.measurement import Gpu

OLDEST_DRIVER = {
    "8.0": 375,
    "9.0": 384,
    "9.2": 396,
    "10.0": 410,
    "10.1": 418,
    "10.2": 440,
    "11": 450,
    "12": 525,
    "13": 580,
}
"""On Linux, for each CUDA, from NVIDIA's release notes."""
ONE_DRIVER_FOR_A_MAJOR = 11
"""From this CUDA on, a driver for X.0 runs what is built with any X.Y."""
WHEELS_FOR_OLD_CARDS = {"<7.5": ("nvidia-cudnn-cu12<9.11",)}
"""Limits that no metadata states. cuDNN 9.11 has no code for the V100 and older cards."""


def why_not(build: Build, target: Target) -> str:
    """Such as "needs driver 580 or later, and this machine has 535.104.05". Empty where it should run."""
    for card in target.cards:
        if reason := _card_problem(build, card) or _driver_problem(build, card):
            return reason
    if target.cards and not (build.conda or target.default_image):
        for library in missing_libraries(build, target):
            return f"needs {library}, which neither this machine nor conda-forge has (--backend docker brings it)"
    return ""


def _card_problem(build: Build, card: Gpu) -> str:
    supported = SpecifierSet(build.cards)
    if not card.capability or card.capability in supported:
        return ""
    floors = (Version(part.version) for part in supported if part.operator.startswith(">"))
    how = "has dropped" if any(Version(card.capability) <= floor for floor in floors) else "is too old for"
    return f"{how} this card ({card.name}, compute capability {card.capability})"


def _driver_problem(build: Build, card: Gpu) -> str:
    """The driver's own word on CUDA counts too, since a compatibility package lets an old driver run a newer one."""
    cuda = Version(build.cuda)
    needed = str(cuda.major) if cuda.major >= ONE_DRIVER_FOR_A_MAJOR else build.cuda
    driver = card.driver.partition(".")[0]
    answers = []
    if card.cuda:
        answers.append(Version(card.cuda) >= Version(needed))
    if needed in OLDEST_DRIVER and driver.isdigit():
        answers.append(int(driver) >= OLDEST_DRIVER[needed])
    if any(answers) or not answers:
        return ""
    wanted = f"driver {OLDEST_DRIVER[needed]} or later" if needed in OLDEST_DRIVER else "a newer driver"
    return f"needs {wanted}, and this machine has {card.driver}"


def wheel_limits(cards: Iterable[Gpu]) -> list[str]:
    """Constraints that keep NVIDIA's wheels to those that support these cards."""
    capabilities = [card.capability for card in cards if card.capability]
    holding = (
        lines for old, lines in WHEELS_FOR_OLD_CARDS.items() if any(map(SpecifierSet(old).contains, capabilities))
    )
    return [line for lines in holding for line in lines]


def missing_libraries(build: Build, target: Target) -> list[str]:
    """Those of its libraries that the loader would not find on this machine."""
    folders = target.library_path.split(os.pathsep)
    if target.base_env:
        folders.append(str(target.base_env.prefix / "lib"))
    return [name for name in build.libraries if not is_in(folders, name) and name not in _system_libraries()]


def is_in(folders: Sequence[str], library: str) -> bool:
    return any(os.path.exists(os.path.join(folder, library)) for folder in folders if folder)


@cache
def _system_libraries() -> frozenset[str]:
    with contextlib.suppress(OSError):
        listing = subprocess.run([shutil.which("ldconfig") or "/sbin/ldconfig", "-p"], capture_output=True, text=True)
        return frozenset(re.findall(r"^\s+(\S+) \(", listing.stdout, re.MULTILINE))
    return frozenset()
