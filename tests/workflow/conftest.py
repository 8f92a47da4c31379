import pytest
from project import Project


@pytest.fixture(scope="session")
def baseline(tmp_path_factory):
    """A finished run of a small user study. Tests must not modify it."""
    project = Project.create_with_small_study(tmp_path_factory.mktemp("baseline"))
    project.run(can_fork=False)  # so that forked runs are compared with a real one
    return project


@pytest.fixture
def project(baseline, tmp_path):
    """A modifiable copy of `baseline`."""
    return baseline.copy(tmp_path / "run")


@pytest.fixture
def new_project(tmp_path):
    """A project with the small user study, which has not been run."""
    return Project.create_with_small_study(tmp_path)
