"""What every environment of a run has to suit, and to hold."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bisector.environments.existing.environment import ExistingEnvironment
from bisector.environments.recipes import Era
from bisector.model.measurement import Gpu


@dataclass(frozen=True)
class Target:
    """Where the environments will run."""

    device: str = "cpu"
    python: str | None = None
    """From `--python`."""
    requires_python: tuple[str, ...] = ()
    """From the workloads' headers."""
    base_image: str | None = None
    """From `--base-image`."""
    default_image: str = ""
    """The base image where neither the user nor a recipe names one. Empty outside containers."""
    glibc: int | None = None
    """The minor version of the base image's C library. None for this machine's."""
    base_env: ExistingEnvironment | None = None
    cards: tuple[Gpu, ...] = ()
    """Empty on the CPU, and in a dry run for a GPU that is not here."""
    library_path: str = ""
    """The LD_LIBRARY_PATH that workloads get."""
    preferred_builds: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each framework, the names of the GPU builds that suit the run's range, the best first."""

    def image_for(self, era: Era) -> str:
        if not self.default_image:
            return ""
        return self.base_image or era.image or self.default_image


@dataclass(frozen=True)
class Needs:
    """What every environment must hold beside the package."""

    requirements: tuple[str, ...] = ()
    """Named by the user, or in the script's header."""
    inferred: tuple[tuple[str, str], ...] = ()
    """An import, and the distribution that is taken to provide it."""
    imports: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    """Of the package itself."""
    of_projects: tuple[str, ...] = ()
    """What the user's own projects say that they require. It is only weighed: their wheels bring it along."""
    in_base: tuple[str, ...] = ()
    """Those of `inferred` that the base environment has, and so are no guesses."""
    through: tuple[str, ...] = ()
    """Where the workload does not import the package: the distributions that it does import."""
    added: tuple[str, ...] = ()
    """Distributions or extras that some package proved to need, though it does not require them."""

    @property
    def guesses(self) -> list[str]:
        return [f"{name} (for `import {module}`)" for module, name in self.inferred if name not in self.in_base]
