"""Images: pulling them, looking into them, and ready-made ones as environments."""

import contextlib
import re
from collections import defaultdict
from typing import Any

import docker
from packaging.utils import canonicalize_name

from bisector.activity import Activity
from bisector.cache import Cache, digest
from bisector.environments.interpreter import OLDEST_MINOR
from bisector.environments.inventory import PROGRAM, Inventory, inventories_in
from bisector.environments.recipes import Recipe
from bisector.environments.venv.resolve import GLIBC_LEVELS
from bisector.environments.venv.specification import BaseImage
from bisector.errors import CannotMeasure, Unusable
from bisector.measure.transports.docker import create, engine, engine_errors, remove
from bisector.model.candidate import Environment, Installed

MISSING = re.compile(r"not found|manifest unknown|does not exist|no matching manifest", re.I)
EACH_PYTHON = 'for p in python3 python /opt/conda/bin/python; do command -v $p >/dev/null && $p -c "$0" packages; done'
TIME_TO_LOOK = 120
"""Seconds for a container to list its packages. The first start of a large image is slow."""


def _pull(name: str, activity: Activity) -> None:
    repository, tag = docker.utils.parse_repository_tag(name)
    layers: dict[str, dict[str, int]] = defaultdict(dict)
    with activity.doing(f"pulling {name}", announce=True) as task:
        for line in engine().api.pull(repository, tag or "latest", stream=True, decode=True):
            activity.check()
            if "error" in line:
                raise docker.errors.APIError(line["error"], explanation=line["error"])
            if line.get("status") == "Downloading":
                layers[line["id"]] = line["progressDetail"]
                task.done = sum(layer.get("current", 0) for layer in layers.values())
                task.total = sum(layer.get("total", 0) for layer in layers.values())


def obtain_image(name: str, activity: Activity) -> tuple[Any, bool]:
    """The image, and whether it was here already."""
    with engine_errors(f"pull {name}"):
        with contextlib.suppress(docker.errors.ImageNotFound):
            return engine().images.get(name), True
        try:
            _pull(name, activity)
        except docker.errors.APIError as error:
            if MISSING.search(str(error.explanation)):
                raise Unusable(f"there is no image {name}") from None
            raise CannotMeasure(
                f"The image {name} is not here, and could not be pulled: {error.explanation}. "
                "Check its name, `docker login` and the network."
            ) from None
        return engine().images.get(name), False


def digest_of(image: Any) -> str:
    return str(next((name.partition("@")[2] for name in image.attrs.get("RepoDigests") or []), image.id))


def _output(image: Any, command: list[str]) -> str:
    """Empty when the image lacks the program."""
    with engine_errors("look into an image"):
        container = create(image.id, command, network_mode="none")
        try:
            with contextlib.suppress(docker.errors.APIError):
                container.start()
                container.wait(timeout=TIME_TO_LOOK)
                return str(container.logs(stderr=False).decode(errors="replace"))
            return ""
        finally:
            remove(container)


def base_image(name: str, cache: Cache, activity: Activity) -> BaseImage:
    try:
        image, _ = obtain_image(name, activity)
    except Unusable as error:
        raise CannotMeasure(f"No base image: {error}. Check --base-image.") from None
    key = digest("glibc", image.id)
    said = cache.recall(key) or _output(image, ["getconf", "GNU_LIBC_VERSION"])
    found = re.match(r"glibc 2\.(\d+)", said)
    if not found or int(found[1]) < GLIBC_LEVELS[0]:
        raise CannotMeasure(
            f"{name} has no glibc 2.17 or later, which Linux wheels need (Alpine has musl). Choose a Debian, Ubuntu "
            "or CUDA image, or give ready-made images with --image."
        )
    cache.remember(key, said)
    return BaseImage(image.id, digest_of(image), int(found[1]))


def _python_in(image: Any, name: str, distributions: set[str]) -> Inventory:
    """The image's Python that has one of those distributions, or else its first."""
    pythons = inventories_in(_output(image, ["sh", "-c", EACH_PYTHON, PROGRAM]))
    if not pythons:
        raise Unusable(f"{name} has no shell with a Python on its PATH")

    def has_the_package(python: Inventory) -> bool:
        return any(canonicalize_name(installed) in distributions for installed, _, _ in python.packages)

    python = next(filter(has_the_package, pythons), pythons[0])
    major, minor = map(int, python.version.split(".")[:2])
    if (major, minor) < (3, OLDEST_MINOR):
        raise Unusable(f"its Python is {python.version}, and measuring needs 3.6 or later (try a -py3 tag)")
    return python


def environment_of_image(name: str, package: str, recipe: Recipe, activity: Activity) -> tuple[Environment, bool]:
    """Nothing is installed: the image is used with whatever it holds. Also returns whether it was here already."""
    image, was_here = obtain_image(name, activity)
    own_names = recipe.names_of(package)
    python = _python_in(image, name, own_names)
    found: dict[str, Installed] = {}
    for distribution, version, top_level in python.packages:
        distribution = canonicalize_name(distribution)
        paths = tuple(path for path in top_level if "-info" not in path)
        shown_as = package if distribution in own_names else distribution
        found.setdefault(distribution, Installed(shown_as, version, paths=paths))  # the first on the path is imported
    found = dict(sorted(found.items()))
    own_files = (path for item in found.values() if item.name == package for path in item.paths)
    modules = sorted(filter(str.isidentifier, {path.partition(".")[0] for path in own_files}))
    pins = "".join(f"{distribution}=={item.version}\n" for distribution, item in found.items())
    environment = Environment(
        key=image.id,
        executable=python.executable,
        python=python.version,
        lock=f"#\n# What {name} holds, for Python {python.version}.\n#\n{pins}",
        installed=tuple(found.values()),
        modules=tuple(modules or [package.replace("-", "_")]),
        image=name,
        image_id=image.id,
        digest=digest_of(image),
        image_sites=tuple(folder for folder in python.search_path if folder.endswith("-packages")),
        links={"Repository": recipe.repository} if recipe.repository else {},
        tag=recipe.tag,
    )
    return environment, was_here
