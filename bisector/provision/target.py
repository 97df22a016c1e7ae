"""What every environment of a run has to suit, and to hold."""

from dataclasses import dataclass

from bisector.provision.recipes import Era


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

    @property
    def guesses(self) -> list[str]:
        return [f"{name} (for `import {module}`)" for module, name in self.inferred]
