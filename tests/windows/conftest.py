import contextlib

import pytest

from windows.machine import Machine

# These need real Windows, and have their own pytest.ini.
collect_ignore = ["native"]


@pytest.fixture
def machine():
    with contextlib.closing(Machine()) as fake:
        fake.reset()
        yield fake
