"""Images: pulling them, looking into them, and ready-made ones as environments."""

import contextlib
import json
import re
from collections import defaultdict
from typing import Any

import docker
from packaging.utils import canonicalize_name

from bisector.errors import CannotMeasure, Unusable
from bisector.measure.docker import create, engine, engine_errors, remove
from bisector.measure.transport import PROBE
from bisector.model.candidate import Candidate, Environment, Installed
from bisector.provision.activity import Activity
from bisector.provision.builder import Workshop
from bisector.provision.cache import digest
from bisector.provision.venvs import Base

MISSING = re.compile(r"not found|manifest unknown|does not exist|no matching manifest", re.I)
EACH_PYTHON = 'for p in python3 python /opt/conda/bin/python; do command -v $p >/dev/null && $p -c "$0"; done'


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
                task.done, task.total = (
                    sum(layer.get(key, 0) for layer in layers.values()) for key in ("current", "total")
                )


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
                container.wait(timeout=120)
                return str(container.logs(stderr=False).decode(errors="replace"))
            return ""
        finally:
            remove(container)


def base_of(shop: Workshop, name: str) -> Base:
    try:
        image, _ = obtain_image(name, shop.activity)
    except Unusable as error:
        raise CannotMeasure(f"No base image: {error}. Check --base-image.") from None
    key = digest("glibc", image.id)
    said = shop.cache.recall(key) or _output(image, ["getconf", "GNU_LIBC_VERSION"])
    found = re.match(r"glibc 2\.(\d+)", said)
    if not found or int(found[1]) < 17:
        raise CannotMeasure(
            f"{name} has no glibc 2.17 or later, which Linux wheels need (Alpine has musl). Choose a Debian, Ubuntu "
            "or CUDA image, or give ready-made images with --image."
        )
    shop.cache.remember(key, said)
    return Base(image.id, digest_of(image), int(found[1]))


class ImageBuilder:
    """Nothing is installed: an image is used with whatever Python and packages it holds."""

    def __init__(self, shop: Workshop) -> None:
        self.shop = shop

    def prefetch(self, candidates: list[Candidate]) -> None:
        """A pull unpacks, which must not happen while a block is timed."""

    def build(self, candidate: Candidate) -> tuple[Environment, bool]:
        image, cached = obtain_image(candidate.location, self.shop.activity)
        recipe = self.shop.recipes[candidate.package]
        names = {candidate.package, recipe.name, *recipe.aliases}
        printed = _output(image, ["sh", "-c", EACH_PYTHON, (PROBE / "inventory.py").read_text()])
        pythons = [json.loads(line) for line in printed.splitlines() if line.startswith("{")]
        holding = [p for p in pythons if any(canonicalize_name(name) in names for name, _, _ in p["packages"])]
        if not pythons:
            raise Unusable(f"{candidate.location} has no shell with a Python on its PATH")
        python = (holding or pythons)[0]
        if tuple(map(int, python["python"].split(".")[:2])) < (3, 6):
            raise Unusable(f"its Python is {python['python']}, and measuring needs 3.6 or later (try a -py3 tag)")
        found = {canonicalize_name(name): (version, tops) for name, version, tops in reversed(python["packages"])}
        installed = [
            Installed(
                candidate.package if name in names else name, version, paths=tuple(t for t in tops if "-info" not in t)
            )
            for name, (version, tops) in sorted(found.items())
        ]
        own = {path.partition(".")[0] for item in installed if item.name == candidate.package for path in item.paths}
        pins = "".join(f"{name}=={version}\n" for name, (version, _) in sorted(found.items()))
        environment = Environment(
            key=image.id,
            executable=python["executable"],
            python=python["python"],
            lock=f"#\n# What {candidate.location} holds, for Python {python['python']}.\n#\n{pins}",
            installed=tuple(installed),
            modules=tuple(sorted(filter(str.isidentifier, own))) or (candidate.package.replace("-", "_"),),
            image=candidate.location,
            image_id=image.id,
            digest=digest_of(image),
            links={"Repository": recipe.repository} if recipe.repository else {},
            tag=recipe.tag,
        )
        return environment, cached
