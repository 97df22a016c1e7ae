"""Small real wheels, in a folder that also serves as an index."""

import base64
import hashlib
import json
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from packaging.utils import canonicalize_name

PRINTS_COST = "import demo\nprint('cost', demo.cost())\n"
PRINTED = ("--metric", r"output:cost (\S+)")


def costing(cost):
    """A module that reports its own value, so that no test depends on the machine's speed."""
    return f"def cost():\n    return {cost}\n"


class Wheelhouse:
    def __init__(self, folder):
        self.folder, self.facts, self.hash = Path(folder), {}, "sha256"
        self.folder.mkdir(parents=True, exist_ok=True)

    @property
    def options(self):
        return "--no-index", "--find-links", str(self.folder)

    def add(
        self, name, version, code="", *, requires=(), module=None, tag="py3-none-any", metadata="", more=(), **facts
    ):
        """`facts` are for the index: `day`, `yanked` and `python`. `more` are further files, by their paths.

        `listed_size` is what RECORD says of each file's size.
        """
        stem = f"{name.replace('-', '_')}-{version}"
        needs = "".join(f"Requires-Dist: {line}\n" for line in requires)
        files = {
            f"{module or name.replace('-', '_')}/__init__.py": code,
            f"{stem}.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}{metadata}",
            f"{stem}.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        }
        files |= {path.format(info=f"{stem}.dist-info"): content for path, content in dict(more).items()}
        record = ""
        for file, content in files.items():
            data = content if isinstance(content, bytes) else content.encode()
            checksum = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
            record += f"{file},sha256={checksum},{facts.get('listed_size', len(data))}\n"
        files[f"{stem}.dist-info/RECORD"] = f"{record}{stem}.dist-info/RECORD,,\n"
        path = self.folder / f"{stem}-{tag}.whl"
        with zipfile.ZipFile(path, "w") as wheel:
            for file, text in files.items():
                wheel.writestr(zipfile.ZipInfo(file), text)
        self.facts[path.name] = facts
        return path

    def history(self, costs, name="demo", code=costing):
        """Releases 1.0, 1.1 and so on. A string is taken as the module's code."""
        for minor, cost in enumerate(costs):
            self.add(name, f"1.{minor}", cost if isinstance(cost, str) else code(cost))

    def listing(self, project):
        found = []
        for path in sorted([*self.folder.glob("*.whl"), *self.folder.glob("*.tar.gz")]):
            if canonicalize_name(path.name.split("-")[0]) == project:
                facts, data = self.facts.get(path.name, {}), path.read_bytes()
                entry = {"filename": path.name, "url": f"/files/{path.name}", "size": len(data)}
                entry |= {"hashes": {self.hash: hashlib.new(self.hash, data).hexdigest()}}
                entry |= {"yanked": facts.get("yanked", False)}
                entry |= {"upload-time": f"{facts['day']}T12:00:00Z"} if "day" in facts else {}
                found.append(entry | {"requires-python": facts.get("python")})
        return found


class IndexServer(ThreadingHTTPServer):
    """`fault(path)` may answer with a status, "stall", "cut" or "swap". It may also wait before it answers."""

    daemon_threads = True

    def __init__(self, house):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.house, self.fault, self.login, self.requests = house, lambda path: None, None, []
        self.url = f"http://127.0.0.1:{self.server_port}/simple"
        self.options = ("--index-url", self.url)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients hang up on the faults that they are served."""


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def _answer(self, status, body=b"", kind="application/octet-stream", sent=None):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:sent])

    def _file(self, data, fault):
        if fault == "swap":
            data += b"\0"
        return self._answer(200, data, sent=100 if fault == "cut" else None)

    def do_GET(self):
        server, name = self.server, self.path.strip("/").rpartition("/")[2].replace("%2B", "+")
        server.requests.append(self.path)
        fault = server.fault(self.path)
        if (
            server.login
            and self.headers["Authorization"] != f"Basic {base64.b64encode(server.login.encode()).decode()}"
        ):
            return self._answer(401)
        if isinstance(fault, int):
            return self._answer(fault)
        if fault == "stall":
            return time.sleep(3)
        if self.path.startswith("/files/"):
            return self._file((server.house.folder / name).read_bytes(), fault)
        if not (files := server.house.listing(name)):
            return self._answer(404)
        page = {"meta": {"api-version": "1.0"}, "name": name, "files": files}
        return self._answer(200, json.dumps(page).encode(), "application/vnd.pypi.simple.v1+json")

    do_HEAD = do_GET


def static_index(house, folder, wheels="*dev*.whl"):
    """Moves wheels to an index as PyTorch and JAX keep theirs: plain HTML, with no dates."""
    for wheel in house.folder.glob(wheels):
        project = folder / canonicalize_name(wheel.name.split("-")[0])
        project.mkdir(parents=True, exist_ok=True)
        with (project / "index.html").open("a") as page:
            page.write(f'<a href="{wheel.name.replace("+", "%2B")}">{wheel.name}</a><br>\n')
        wheel.rename(project / wheel.name)
    return folder.as_uri()
