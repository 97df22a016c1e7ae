import pytest

from bisector.api import COMMAND_LINE_ONLY
from bisector.cli import main
from bisector.errors import InputError
from bisector.model.question import IndexOptions
from bisector.options.given import Options
from bisector.options.question import index_options_from


def test_every_flag_is_an_option_and_every_option_a_flag():
    flags = {flag.name for command in ("run", "gate", "diagnose") for flag in main.commands[command].params}
    assert flags - COMMAND_LINE_ONLY - {"out"} == set(Options.model_fields)


def test_what_other_options_imply(ask):
    assert (ask().backend, ask().device) == ("venv", "auto")
    assert ask(base_image="debian").backend == "docker"
    assert ask(metric="gpu-memory").device == "gpu"


def test_a_git_ref_is_taken_as_it_is_typed(ask):
    question = ask(repo="wheels", good=" v1.0", bad="1.0")
    assert (question.good, question.bad) == ("v1.0", "1.0")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "gpu-memory", "device": "cpu"}, "needs a GPU"),
        ({"image": "a:{version}", "requirements": "b"}, "takes each image as it is"),
        ({"container_memory": "1GB"}, "need --backend docker"),
        ({"backend": "docker", "executor": "slurm"}, "runs venvs"),
        ({"paths": "src"}, "go with --repo"),
    ],
)
def test_options_that_do_not_go_together(ask, options, message):
    with pytest.raises(InputError, match=message):
        ask(**options)


def test_sources_alone():
    flags = {"index_url": None, "find-links": "wheels", "no_index": True, "budget": "1m"}
    assert index_options_from(flags) == IndexOptions(find_links=("wheels",), no_index=True)
