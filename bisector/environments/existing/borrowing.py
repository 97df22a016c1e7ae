"""Lays a venv over existing environments, and describes what it has borrowed from those that are versions."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bisector.environments.existing.environment import ExistingEnvironment, unchanged_environment
from bisector.environments.existing.layer import Layer
from bisector.environments.existing.links import keep_bytecode_out, link_layer, with_parents
from bisector.environments.existing.parts import Part
from bisector.model.candidate import Candidate, Environment, Installed
from bisector.packages.installed.editable import PATH_LINE, folders_named_in
from bisector.packages.installed.files import is_content, site_of
from bisector.probe.protocol.files import text_of

EDITABLE_HOOK = text_of("editable_first.py")


def host_of(candidate: Candidate) -> ExistingEnvironment | None:
    """The environment whose interpreter it borrows."""
    return next((unchanged_environment(borrowed) for borrowed in candidate.borrowed if borrowed.with_interpreter), None)


def borrowed_layers(candidate: Candidate) -> list[Layer]:
    """The interpreter's is first, so that its libraries and programs win."""
    return list(map(Layer.of_borrowed, sorted(candidate.borrowed, key=lambda borrowed: not borrowed.with_interpreter)))


def lay_over(venv: Path, layers: Sequence[Layer], bytecode: Path) -> None:
    """What the venv has installed itself stays, and an earlier layer wins over a later one."""
    site = site_of(venv)
    taken = [part for layer in layers for part in layer.taken]
    # These are made anew and not linked: a namespace that two layers share, and where pytest writes its own bytecode.
    layers_with = Counter(folder for layer in layers for folder in _folders(layer.taken))
    shared = {folder for folder, count in layers_with.items() if count > 1}
    for folder in shared | _folders(filter(_is_pytest_plugin, taken)):
        (site / folder).mkdir(parents=True, exist_ok=True)
    for part in taken:
        _copy_pointers(part, site)
    for layer in layers:
        link_layer(venv, layer)
    keep_bytecode_out(site, [folder for layer in layers for folder in layer.folders], bytecode)
    _put_editables_first(site, taken)


def _folders(parts: Iterable[Part]) -> set[str]:
    paths = (path for part in parts for path in part.files if is_content(path) and not path.startswith(("..", "/")))
    return with_parents(map(os.path.dirname, paths))


def _is_pytest_plugin(part: Part) -> bool:
    return part.distribution is not None and "pytest11" in part.distribution.entry_points.groups


def _copy_pointers(part: Part, site: Path) -> None:
    """Those to an editable install. A relative path in a .pth file would start from the venv."""
    if part.distribution and part.distribution.egg_link:
        (site / part.distribution.info.name).symlink_to(part.distribution.info)
    for name in (path for path in part.files if path.endswith(".pth") and "/" not in path):
        if folders_named_in(part.site / name) and not (site / name).exists():
            text = os.fsdecode((part.site / name).read_bytes())
            (site / name).write_bytes(os.fsencode(PATH_LINE.sub(lambda line: str(part.site / line[1]), text)))


def _put_editables_first(site: Path, parts: Sequence[Part]) -> None:
    # What a .pth file adds to the path comes after an installed package of that name.
    installed = {name.removesuffix(".py") for name in os.listdir(site)}
    elsewhere = {
        module: folder
        for part in sorted(parts, key=lambda part: not part.is_loose)
        for module, folder in part.modules_elsewhere.items()
        if not (part.is_loose and module in installed)
    }
    if elsewhere:
        (site / "_bisector_editable.py").write_text(f"{EDITABLE_HOOK}\n\ninstall({elsewhere!a})\n")
        (site / "_bisector_editable.pth").write_text("import _bisector_editable\n")


def _paths(part: Part) -> tuple[str, ...]:
    """None where it can act without a module being loaded from the folder of packages. Then it is always a suspect."""
    if part.modules_elsewhere or part.name.endswith(".pth"):
        return ()
    return tuple(sorted({path.partition("/")[0] for path in part.files if is_content(path)} - {"..", "__pycache__"}))


def _lock_lines(parts: Iterable[Part]) -> Iterator[str]:
    for part in (part for part in parts if not part.is_loose):
        pin = f"{part.name} @ {part.checkout}" if part.checkout else f"{part.name}=={part.version}"
        yield f"{pin}  # {part.content.kind}\n" if part.content.kind else f"{pin}\n"


def with_borrowed(environment: Environment, candidate: Candidate) -> Environment:
    """Says of each borrowed package what its files really are."""
    layers, host = list(map(Layer.of_borrowed, candidate.borrowed)), host_of(candidate)
    parts = {part.name: part for layer in layers for part in layer.taken}

    def described(item: Installed) -> Installed:
        if (part := parts.get(item.name)) is None:
            return item
        build = part.content.digest if part.checkout else ""
        return replace(item, version=part.version, paths=_paths(part), build=build, files=part.content)

    pins = "".join(_lock_lines(parts.values()))
    return replace(
        environment,
        lock=f"{environment.lock}# From an existing environment:\n{pins}" if pins else environment.lock,
        installed=tuple(map(described, environment.installed)),
        loose=tuple(described(Installed(name, "")) for name, part in parts.items() if part.is_loose),
        interpreter=host.interpreter_files if host else None,
        from_base=(*environment.from_base, *(name for name, part in parts.items() if not part.is_loose)),
        mounts=(*environment.mounts, *dict.fromkeys(folder for layer in layers for folder in layer.folders)),
    )
