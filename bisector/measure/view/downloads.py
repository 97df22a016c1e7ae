"""Which of the files that a process wrote it fetched: those whose bytes are what it received, or were packed in that.

`probe/witness/receiving.py` keeps what it received. A name, a size or a time proves nothing.
"""

import contextlib
import gzip
import hashlib
import http.client
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

import urllib3

from bisector.probe.protocol.files import FAR, NEARBY, RESPONSE, SERVES

CHUNK = 1 << 20
PART = re.compile(r"bytes (\d+)-\d+/(\d+)")
"""The header of a response that holds part of a file."""
PACKED = re.compile(rb"PK\x03\x04|\x1f\x8b|BZh|\xfd7zXZ|.{257}ustar", re.DOTALL)
BROKEN = (OSError, EOFError, ValueError, RuntimeError, zlib.error, tarfile.TarError, zipfile.BadZipFile)
CUT_SHORT = (http.client.HTTPException, urllib3.exceptions.HTTPError)


class Piece(NamedTuple):
    """Of a file of some size."""

    start: int
    length: int
    digest: bytes


class _Recorded(NamedTuple):
    """Stands for the socket from which `http.client` reads a response."""

    file: IO[bytes]

    def makefile(self, _: str) -> IO[bytes]:
        return self.file


def _piece(stream: Any, start: int = 0, most: int = 1 << 63, keep: IO[bytes] | None = None) -> Piece:
    """`keep` gets the bytes if they are an archive."""
    digest, length = hashlib.sha256(), 0
    while data := stream.read(min(CHUNK, most - length)):
        if keep and (keep.tell() or (not length and PACKED.match(data))):
            keep.write(data)
        digest.update(data)
        length += len(data)
    return Piece(start, length, digest.digest())


def _unpacked(archive: IO[bytes], sizes: Collection[int]) -> Iterator[Piece]:
    with contextlib.suppress(*BROKEN), zipfile.ZipFile(archive) as zipped:
        yield from (_piece(zipped.open(member)) for member in zipped.infolist() if member.file_size in sizes)
        return
    archive.seek(0)
    with contextlib.suppress(*BROKEN), tarfile.open(fileobj=archive) as tar:
        yield from (_piece(tar.extractfile(member)) for member in tar if member.isfile() and member.size in sizes)
    archive.seek(0)
    with contextlib.suppress(*BROKEN):
        yield _piece(gzip.GzipFile(fileobj=archive), most=max(sizes) + 1)


def _pieces(record: Path, sizes: Collection[int]) -> Iterator[tuple[int, Piece]]:
    """Each with the size of its whole. A body counts as it was sent, and as it is once decoded."""
    for decoded in (False, True):
        with record.open("rb") as file, tempfile.TemporaryFile(dir=record.parent) as archive:
            body: Any = file
            headers: Mapping[str, str] = {}
            if file.peek().startswith(RESPONSE):
                response = http.client.HTTPResponse(_Recorded(file))  # type: ignore[arg-type]
                response.begin()
                headers = urllib3.HTTPHeaderDict(dict(response.getheaders()))
                body = urllib3.HTTPResponse(response, headers, preload_content=False, decode_content=decoded)
            part = PART.match(headers.get("Content-Range", ""))
            piece = _piece(body, int(part[1]) if part else 0, keep=archive)
            yield int(part[2]) if part else piece.length, piece
            if archive.tell():
                yield from ((member.length, member) for member in _unpacked(archive, sizes))
        if "Content-Encoding" not in headers:
            return


def _take_pieces(path: str, size: int, pieces: Counter[Piece]) -> bool:
    """Whether they make up the file. Each then serves no other, since a copy of a download has been computed."""
    reached, taken = 0, []
    with contextlib.suppress(OSError), open(path, "rb") as file:
        for start, length in sorted({piece[:2] for piece in +pieces}):
            file.seek(start)
            if start <= reached and pieces[piece := _piece(file, start, length)] > 0:
                reached = max(reached, start + length)
                taken.append(piece)
    if reached == size:
        pieces.subtract(taken)
    return reached == size


def fetched(written: Mapping[str, int], tree: str, records: Path) -> list[str]:
    """`written` has the size of each file, the oldest first."""
    sizes = set(written.values()) - {0}
    # What a server of the workload's own sends has been computed.
    endings = (FAR,) if (records / SERVES).exists() else (FAR, NEARBY)
    by_size: defaultdict[int, Counter[Piece]] = defaultdict(Counter)
    for record in (record for record in records.iterdir() if sizes and record.suffix in endings):
        with contextlib.suppress(*BROKEN, *CUT_SHORT):
            for size, piece in _pieces(record, sizes):
                by_size[size][piece] += 1
    return [path for path, size in written.items() if size and _take_pieces(tree + path, size, by_size[size])]
