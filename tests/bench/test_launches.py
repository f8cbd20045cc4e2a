"""What keeps a launch short, counted in system calls."""

import os
from pathlib import Path

import pytest

from harness import need

BUILD = Path(os.environ.get("LANDSTRIP_BUILD", Path(__file__).parents[2] / "build")).resolve()


def test_a_launch_does_not_look_again_for_each_rule(tmp_path, monkeypatch):
    need("strace")
    if b"__asan_init" in (BUILD / "landstrip").read_bytes():
        pytest.skip("LeakSanitizer does not work under strace")
    monkeypatch.syspath_prepend(Path(__file__).parent)
    monkeypatch.chdir(tmp_path)
    from ground import Ground

    ground = Ground(tmp_path, BUILD, tmp_path / "no-peers")
    ground.time(["strace", "-o", str(tmp_path / "calls"), "-e", "trace=%file",
                 ground.landstrip, "dev", "--", "true"])
    calls = (tmp_path / "calls").read_text().splitlines()
    assert sum('"/dev", O_RDONLY' in call for call in calls) == 1
    assert 0 < sum(f'"{tmp_path}"' in call for call in calls) < 20
