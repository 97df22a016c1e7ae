"""What a first run of one side has written, kept so that later processes are second runs."""

import shutil
import uuid
from pathlib import Path

from bisector.cache import digest, remove_tree
from bisector.measure.view.view import View, Views
from bisector.model.plan import Plan
from bisector.model.question import Workload


def warm_folder(views: Views, candidate: str, workload: Workload, plan: Plan) -> Path:
    return views.folder / "warm" / digest(candidate, workload.name, plan.hidden)


def keep_as_warm(view: View, candidate: str, workload: Workload, plan: Plan) -> None:
    """Once the process has ended."""
    folder, draft = warm_folder(view.views, candidate, workload, plan), view.views.folder / "warm" / uuid.uuid4().hex
    draft.mkdir(parents=True)
    for path in view.layer.written():
        Path(f"{draft}{path}").parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(view.layer.tree + path, f"{draft}{path}")
    remove_tree(folder)
    draft.rename(folder)
