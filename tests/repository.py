"""Real git repositories. Their build back end lives in the tree, so building them needs no index."""

import subprocess

from tests.wheelhouse import costing

PROJECT = '[project]\nname = "demo"\nversion = "1"\n'
PROJECT += '[build-system]\nrequires = []\nbuild-backend = "back"\nbackend-path = ["."]'
BACK_END = """import pathlib, sys, zipfile
def build_wheel(folder, *_, **__):
    code = "".join(path.read_text() for path in sorted(pathlib.Path().rglob("part*.py")))
    compile(code, "demo", "exec")
    with zipfile.ZipFile(f"{folder}/demo-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("demo.py", code)
        wheel.writestr("demo-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: demo\\nVersion: 1\\n")
        wheel.writestr("demo-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr("demo-1.dist-info/RECORD", "demo.py,,\\n")
    return "demo-1-py3-none-any.whl"
if __name__ == "__main__":
    build_wheel(sys.argv[1])
"""


class Repository:
    def __init__(self, folder, *options):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        self.git("init", *options)
        self.git("symbolic-ref", "HEAD", "refs/heads/main")

    def git(self, *words):
        settings = "-c", "user.name=a", "-c", "user.email=a@example.org", "-c", "protocol.file.allow=always"
        return subprocess.run(
            ["git", *settings, *words], cwd=self.folder, check=True, capture_output=True, text=True
        ).stdout.strip()

    def commit(self, subject, files=None):
        for name, text in (files or {"notes": subject}).items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).unlink() if text is None else (self.folder / name).write_text(text)
        self.git("add", "-A")
        self.git("commit", "-m", subject)
        return self.git("rev-parse", "HEAD")


def demo_repository(folder, *options):
    repo = Repository(folder, *options)
    repo.commit("Start", {"pyproject.toml": PROJECT, "back.py": BACK_END, "part.py": costing(1)})
    repo.git("tag", "v1")
    return repo
