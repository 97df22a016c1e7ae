import pytest

from bisector.errors import InputError


def test_what_other_options_imply(ask):
    assert ask().backend == "venv"
    assert ask().device == "auto"
    assert ask(base_image="debian").backend == "docker"
    assert ask(metric="gpu-memory").device == "gpu"


def test_a_git_ref_is_taken_as_it_is_typed(ask):
    question = ask(repo="wheels", good=" v1.0", bad="1.0")
    assert question.good == "v1.0"
    assert question.bad == "1.0"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "gpu-memory", "device": "cpu"}, "needs a GPU"),
        ({"image": "a:{version}", "requirements": "b"}, "takes each image as it is"),
        ({"container_memory": "1GB"}, "need --backend docker"),
        ({"base_image": "debian", "backend": "venv"}, "need --backend docker"),
        ({"backend": "docker", "executor": "slurm"}, "runs venvs"),
        ({"paths": "src"}, "go with --repo"),
    ],
)
def test_options_that_do_not_go_together(ask, options, message):
    with pytest.raises(InputError, match=message):
        ask(**options)
