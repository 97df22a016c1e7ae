"""Links what a candidate borrows from existing environments into its venv, and describes the outcome."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.metadata import PathDistribution
from pathlib import Path, PurePosixPath

from bisector.environments.existing.environment import Part, lender
from bisector.environments.existing.links import BYTECODE_HOOK, lay_over
from bisector.model.candidate import Environment, Installed, Loan
from bisector.packages.installed.editable import PATH_LINE, folders_named_in
from bisector.packages.installed.files import is_content
from bisector.probe.protocol.files import text_of

EDITABLE_HOOK = text_of("editable_first.py")


def _parts(loan: Loan) -> list[Part]:
    return [lender(loan).parts[name] for name in loan.packages]


def _folders(parts: Sequence[Part]) -> set[PurePosixPath]:
    paths = (path for part in parts for path in part.paths if is_content(path) and not path.startswith(("..", "/")))
    deepest = {PurePosixPath(folder) for folder in set(map(os.path.dirname, paths))}
    return deepest.union(*(folder.parents for folder in deepest))


def _is_pytest_plugin(part: Part) -> bool:
    return not part.is_loose and "pytest11" in PathDistribution(part.site / part.info).entry_points.groups


def borrow(venv: Path, loans: Sequence[Loan], bytecode: Path) -> None:
    """What the venv has installed itself stays."""
    [packages] = venv.glob("lib/python*/site-packages")
    borrowed = [part for loan in loans for part in _parts(loan)]
    # These are made anew and not linked: a namespace that two lenders share, and where pytest writes its own bytecode.
    lenders_of = Counter(folder for loan in loans for folder in _folders(_parts(loan)))
    shared = {folder for folder, count in lenders_of.items() if count > 1}
    for folder in shared | _folders(list(filter(_is_pytest_plugin, borrowed))):
        (packages / folder).mkdir(parents=True, exist_ok=True)
    for part in borrowed:
        _copy_pointers(part, packages)
        if os.path.isabs(part.info):
            (packages / os.path.basename(part.info)).symlink_to(part.info)
    for loan in sorted(loans, key=lambda loan: not loan.with_interpreter):  # whose libraries and programs come first
        existing = lender(loan)
        lay_over(venv, replace(existing.base, held=existing.parts), set(existing.parts) - set(loan.packages), bytecode)

    # What a .pth file adds to the path comes after an installed package of that name.
    installed = {name.removesuffix(".py") for name in os.listdir(packages)}
    elsewhere = {
        module: folder
        for part in sorted(borrowed, key=lambda part: not part.is_loose)
        for module, folder in part.modules_elsewhere.items()
        if not (part.is_loose and module in installed)
    }
    if elsewhere:
        (packages / "_bisector_editable.py").write_text(f"{EDITABLE_HOOK}\n\ninstall({elsewhere!a})\n")
        (packages / "_bisector_editable.pth").write_text("import _bisector_editable\n")


def _copy_pointers(part: Part, packages: Path) -> None:
    """A relative path in a .pth file would start from the venv."""
    for name in (path for path in part.paths if path.endswith(".pth") and "/" not in path):
        if folders_named_in(part.site / name):
            text = os.fsdecode((part.site / name).read_bytes())
            (packages / name).write_bytes(os.fsencode(PATH_LINE.sub(lambda line: str(part.site / line[1]), text)))


def folders_of(loans: Sequence[Loan]) -> list[str]:
    """All of the user's that the venv's Python reads."""
    found = []
    for loan in loans:
        base = lender(loan).base
        found += [*map(str, base.sites), str(base.prefix / "lib"), os.path.join(base.python.prefix, "lib")]
        found += [folder for part in _parts(loan) for folder in part.modules_elsewhere.values()]
    return list(dict.fromkeys(map(os.path.realpath, found)))


def keep_bytecode_out(venv: Path, folders: Sequence[str], bytecode: Path) -> None:
    """Takes the place of the hook that each layer has written for its own folders."""
    [packages] = venv.glob("lib/python*/site-packages")
    inside = tuple(os.path.join(folder, "") for folder in folders)
    (packages / "_bisector_base.py").write_text(f"{BYTECODE_HOOK}\n\ndivert({inside!a}, {str(bytecode)!a})\n")


def _paths(part: Part) -> tuple[str, ...]:
    """None where it can act without a module being loaded from the folder of packages. Then it is always a suspect."""
    if part.modules_elsewhere or part.name.endswith(".pth"):
        return ()
    return tuple(sorted({path.partition("/")[0] for path in part.paths if is_content(path)} - {"..", "__pycache__"}))


def _lock_lines(parts: Sequence[Part]) -> Iterator[str]:
    for part in (part for part in parts if not part.is_loose):
        pin = f"{part.name} @ {part.origin}" if part.origin else f"{part.name}=={part.version}"
        yield f"{pin}  # {part.content.kind}\n" if part.content.kind else f"{pin}\n"


def with_loans(environment: Environment, loans: Sequence[Loan]) -> Environment:
    """Says of each borrowed package what its files really are."""
    parts = {part.name: part for loan in loans for part in _parts(loan)}

    def described(item: Installed) -> Installed:
        if (part := parts.get(item.name)) is None:
            return item
        build = part.content.digest if part.origin else ""
        return replace(item, version=part.version, paths=_paths(part), build=build, files=part.content)

    pins = "".join(_lock_lines(list(parts.values())))
    return replace(
        environment,
        lock=f"{environment.lock}# From an existing environment:\n{pins}" if pins else environment.lock,
        installed=tuple(map(described, environment.installed)),
        loose=tuple(described(Installed(name, "")) for name, part in parts.items() if part.is_loose),
        interpreter=next((lender(loan).interpreter for loan in loans if loan.with_interpreter), None),
        from_base=(*environment.from_base, *(name for name, part in parts.items() if not part.is_loose)),
        mounts=(*environment.mounts, *folders_of(loans)),
    )
