"""Images for the container tests, made on the real engine without a registry."""

import contextlib
import io
import tarfile

from bisector.measure.transports.docker import OWNER, engine


def archive(files=(), folders=()):
    """`files` maps a path in the image to its text; `folders` are copied to their own paths."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as tar:
        for name, text in dict(files).items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(text.encode()), 0o755
            tar.addfile(entry, io.BytesIO(text.encode()))
        for folder in folders:
            tar.add(folder)
    return data.getvalue()


def make_image(base, name, content, changes=None):
    container = engine().containers.create(base, ["true"])
    try:
        container.put_archive("/", content)
        container.commit(*name.rsplit(":", 1), changes=changes)
    finally:
        container.remove()


def remove_images(repository):
    for image in engine().images.list(name=repository):
        for tag in (tag for tag in image.tags if tag.startswith(f"{repository}:")):
            with contextlib.suppress(Exception):
                engine().images.remove(tag, force=True)


def containers_of(pid):
    found = engine().containers.list(all=True, filters={"label": OWNER}, ignore_removed=True)
    return [container for container in found if container.labels[OWNER].split()[2] == str(pid)]
