"""The supervisor sends every message of a process that has threads, which must not show."""

import os
import sys

import pytest

from evidence import messages
from harness import network


@pytest.mark.parametrize("use", messages.USES)
def test_a_message_goes_as_it_does_outside(box, use):
    argv = sys.executable, messages.__file__, use.__name__
    outside = box.bare(*argv).ok().stdout
    assert box.run(network(allowLocalBinding=True), *argv).ok().stdout == outside


def test_a_message_shows_the_user_that_root_has_become(box):
    if os.geteuid():
        pytest.skip("the tests are not run as root")
    program = ("import os, messages; os.setgid(1); os.setuid(1); "
               "print(messages.every_byte_shows_its_sender())")
    result = box.run(network(allowLocalBinding=True), sys.executable, "-B", "-c", program,
                     env={"PYTHONPATH": os.path.dirname(messages.__file__)})
    assert result.ok().stdout == "{(1, 1)}\n"
