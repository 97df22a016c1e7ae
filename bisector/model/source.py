"""Where a candidate's code comes from. Each kind of source is a subclass, in a file of `versions/sources/`."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Source:
    """What the rest of bisector may ask of any source. Nothing outside `sources/` asks which kind it is."""

    kind: ClassVar[str]
    """Its name in the journal."""
    noun: ClassVar[str] = "release"
    """As in "the first slow release"."""
    names_package: ClassVar[bool] = True
    """It is a version of the one package under test. A lock file is not: any of its packages may be the cause."""
    is_a_version: ClassVar[bool] = True
    """A result may name it as the first bad one. Between two lock files, it names a release of the culprit instead."""
    swappable: ClassVar[bool] = True
    """We install its packages, so we can change them one at a time. We cannot in a ready-made image."""
    published: ClassVar[bool] = False
    """The package's makers put it out under this version, so it has a place among their releases and tags."""

    # Facts that only some sources have. Those make a field of the same name.
    distribution = ""
    """The name on the index, such as `tf-nightly` for the package `tensorflow`."""
    channel = ""
    """The framework's own index, when the file comes from there."""
    size = 0
    """Bytes to download."""
    yanked = False
    in_base = False
    """The base environment has this very version, so it is not installed."""
    commit = ""
    subject = ""
    """The first line of the commit's message."""
    local_build = ""
    """The hash of a build of the user's own, which may bear the same number as another build."""

    @property
    def installs_package(self) -> bool:
        """Whether we install the package under test ourselves, and so know which files are its own."""
        return self.names_package and self.swappable

    def install_words(self, pin: str, repository: str) -> list[str]:
        """What to give `pip install` for the package. `pin` is its `name==version`."""
        return [pin]
