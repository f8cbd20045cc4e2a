"""Reads projects.toml, and keeps a prepared copy of each project in a cache folder."""

import hashlib
import json
import os
import subprocess
import tempfile
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCES = ("deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] "
           "http://deb.debian.org/debian bookworm main\n")
COMMIT = """
git init -q && echo node_modules >>.git/info/exclude && git add -A &&
    git -c user.name=user -c user.email=user@example.com -c gc.auto=0 commit -qm Import
"""


@dataclass
class Project:
    name: str
    language: str
    source: str
    apt: str
    run: str
    results: str
    shell: str = ""
    prepare: str = ""
    forbidden: dict[str, str] = field(default_factory=dict)


def read_projects() -> list[Project]:
    projects = []
    for language, table in tomllib.loads((HERE / "projects.toml").read_text()).items():
        shared = {key: value for key, value in table.items() if isinstance(value, str)}
        for name, own in table.items():
            if name not in shared:
                own["apt"] = f"{shared.get('apt', '')} {own.get('apt', '')}"
                projects.append(Project(name, language, **(shared | own)))
    return projects


def call(folder: Path, *argv: str | Path) -> str:
    return subprocess.run(argv, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def install_packages(projects: list[Project]) -> None:
    packages = sorted({package for project in projects for package in project.apt.split()})
    subprocess.run(["bash", "-c", '. .ci/lib.sh; apt_install git iproute2 "$@"', "-", *packages],
                   cwd=HERE.parent.parent, check=True)


def apt_for_sources(cache: Path) -> list[str]:
    """apt-get with lists of its own, so that the system needs no deb-src line."""
    folder = cache / "apt"
    settings = {"Dir::Etc::SourceList": folder / "sources.list", "Dir::Etc::SourceParts": "-",
                "Dir::State::Lists": folder / "lists", "Dir::Cache": folder,
                "APT::Sandbox::User": "root"}
    argv = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
    if not any(folder.glob("lists/*Sources*")):
        (folder / "lists/partial").mkdir(parents=True, exist_ok=True)
        (folder / "sources.list").write_text(SOURCES)
        call(folder, *argv, "update")
    return argv


def download(source: str, cache: Path, into: Path) -> tuple[Path, str]:
    """Gives the unpacked tree and its version."""
    kind, name, *inside = source.split(":")
    if kind == "deb":
        call(into, "apt-get", "-qq", "-oAPT::Sandbox::User=root", "download", name)
        archive, = into.iterdir()
        call(into, "dpkg-deb", "-x", archive, ".")
        return next(into.glob(inside[0])), archive.name.split("_")[1].split("-")[0]
    if kind == "npm":
        archive = into / call(into, "npm", "pack", "--silent", name).strip()
        version = name.split("@")[-1]
    else:
        call(into, *apt_for_sources(cache), "source", "--tar-only", name)
        archive, = into.glob("*.orig.tar.*[z2]")
        version = archive.name.split("_")[1].split(".orig")[0].split("+")[0]
    (into / "tree").mkdir()
    call(into, "tar", "xf", archive, "--no-same-owner", "--strip-components=1", "-C", "tree")
    return into / "tree", version


def fetch(project: Project, cache: Path) -> tuple[Path, str]:
    """Gives the project as a git repository, and its version."""
    recipe = json.dumps([project.source, project.prepare and project.shell, project.prepare])
    kept = cache / "trees" / f"{project.name}-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            tree, version = download(project.source, cache, Path(scratch))
            call(tree, "sh", "-ec", f"{project.shell}\n{project.prepare}")
            call(tree, "sh", "-ec", COMMIT)
            (tree / ".git/description").write_text(version)
            os.rename(tree, kept)
    return kept, (kept / ".git/description").read_text()
