"""Where a workload runs: in the user's folder, as by hand, unless its input is only found from its own."""

import os

from bisector.measure.view import View
from bisector.measure.view.lessons import Lessons, StartAgain
from bisector.model.question import Workload


class WorkingFolder:
    """A file that the script names, and that lies only beside it, may be its input or an earlier run's output.

    So the first process runs in the user's folder. If it makes those files there, they are output.
    """

    def __init__(self, workload: Workload, lessons: Lessons) -> None:
        self._workload, self._lessons = workload, lessons
        known = lessons.about("folder").get(workload.path)
        self._is_a_try = known is None and os.path.isdir(workload.started_in)
        self.path = os.path.realpath(workload.started_in if self._is_a_try else known or workload.cwd)

    @property
    def with_the_scripts(self) -> tuple[str, ...]:
        folders = (self.path, os.path.realpath(os.path.dirname(self._workload.path)))
        return tuple(filter(os.path.isdir, dict.fromkeys(folders)))

    def check(self, view: View, has_failed: bool) -> None:
        """After a process. Raises StartAgain if it lacked its input."""
        if not self._is_a_try:
            return
        paths = (os.path.join(self.path, name) for name in self._workload.only_beside_it)
        are_output = not has_failed and all(
            os.path.isfile(view.layer.tree + one) or os.path.isfile(one) for one in paths
        )
        self._lessons.add("folder", self._workload.path, value=self.path if are_output else self._workload.cwd)
        if not are_output:
            raise StartAgain
