import pytest
from guard.project import start_project


@pytest.fixture
def repo(box):
    return start_project(box)


@pytest.fixture
def user_repo(user_box):
    return start_project(user_box)
