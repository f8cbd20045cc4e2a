"""The programs under test, copied to where any user can run them: the checkout may be private."""

import os
import shutil
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LANDSTRIP_BUILD", SOURCE / "build")).resolve()


class Programs:
    def __init__(self, folder):
        self.folder = folder

    def __getitem__(self, name):
        """A runnable copy of a file of the build folder: programs["tests/landstrip-capped"]."""
        copy = self.folder / Path(name).name
        if not copy.exists():
            shutil.copyfile(BUILD / name, copy)
            copy.chmod(0o755)
        return copy

    @property
    def landstrip(self):
        return self["landstrip"]

    @property
    def loader(self):
        """landstrip-exec, with the landstrip that it may hand over to beside it."""
        return self.landstrip.with_name(self["landstrip-exec"].name)
