"""The claims behind the speed, which need no clock: they count system calls."""

import os
from pathlib import Path

import pytest

from harness import need

BUILD = Path(os.environ.get("LANDSTRIP_BUILD", Path(__file__).parents[2] / "build")).resolve()


@pytest.fixture
def ground(tmp_path, monkeypatch):
    need("strace")
    if b"__asan_init" in (BUILD / "landstrip").read_bytes():
        pytest.skip("LeakSanitizer does not work under strace")
    monkeypatch.syspath_prepend(Path(__file__).parent)
    monkeypatch.chdir(tmp_path)
    from ground import Ground

    return Ground(tmp_path, BUILD, tmp_path / "no-peers")


def test_no_file_open_reaches_the_supervisor(ground):
    from scaling import trapped_opens

    ground.plant_tree(folders=20)
    folders, files = trapped_opens(ground)
    assert folders >= 20
    assert files == 0


def test_a_launch_does_not_look_again_for_each_rule(ground, tmp_path):
    ground.time(["strace", "-o", str(tmp_path / "calls"), "-e", "trace=%file",
                 ground.landstrip, "dev", "--", "true"])
    calls = (tmp_path / "calls").read_text().splitlines()
    assert sum('"/dev", O_RDONLY' in call for call in calls) == 1
    assert 0 < sum(f'"{tmp_path}"' in call for call in calls) < 20
