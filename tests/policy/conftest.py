import pytest

from policy.front import Front


@pytest.fixture
def front(box):
    return Front(box)
