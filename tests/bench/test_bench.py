"""The claim behind the speed, which needs no clock: file reads stay in the kernel."""

import os
from pathlib import Path

import pytest

from harness import need

BUILD = Path(os.environ.get("LANDSTRIP_BUILD", Path(__file__).parents[2] / "build")).resolve()


def test_no_file_open_reaches_the_supervisor(tmp_path, monkeypatch):
    need("strace")
    if b"__asan_init" in (BUILD / "landstrip").read_bytes():
        pytest.skip("LeakSanitizer does not work under strace")
    monkeypatch.syspath_prepend(Path(__file__).parent)
    monkeypatch.chdir(tmp_path)
    from ground import Ground
    from scaling import trapped_opens

    ground = Ground(tmp_path, BUILD, tmp_path / "no-peers")
    ground.plant_tree(folders=20)
    folders, files = trapped_opens(ground)
    assert folders >= 20
    assert files == 0
