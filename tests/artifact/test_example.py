"""The commands of the example workflow and of docs/caching.md, run as they are written."""

import os
import re
import shutil
import textwrap

from harness import SOURCE, need

EXAMPLE = SOURCE / "examples/ci"
MAKEFILE = ("all:\n\ttouch built\n\t-touch $(OUT)/stray\ncheck:\n\ttouch checked\n"
            "deps:\n\techo $(HTTPS_PROXY) >fetched\n")


def check_out(box):
    """A project with the example's policy, on a machine that has landstrip installed."""
    need("make")
    shutil.copy(EXAMPLE / "sandbox.json", box.mkdir("ci"))
    box.write("Makefile", MAKEFILE)
    box.env["PATH"] = f"{box.programs.loader.parent}:{box.env['PATH']}"


def job_scripts(name):
    workflow = (EXAMPLE / "github-actions.yml").read_text()
    job = re.search(rf"^  {name}:\n((?:    .*\n|\n)+)", workflow, re.M)[1]
    return [textwrap.dedent(lines) for lines in re.findall(r"run: \|\n((?: {10}.*\n)+)", job)]


def test_the_workflow(make_box):
    need("jq")
    first, second = make_box(), make_box()
    check_out(first)
    for script in job_scripts("sandbox"):
        first.bare("bash", "-eo", "pipefail", "-c", script,
                   env={"GITHUB_OUTPUT": first.tmp / "outputs"}).ok()
    outputs = dict(line.split("=") for line in first.read(first.tmp / "outputs").splitlines())

    check_out(second)
    shutil.copytree(first.path(".landstrip"), second.path(".landstrip"))
    assert outputs["key"] in outputs["path"]
    for script in job_scripts("build"):
        second.bare("bash", "-e", "-c", script, env={"SANDBOX": outputs["path"]}).ok()
    assert second.path("built").exists() and second.path("checked").exists()
    assert second.read("fetched").startswith("http://landstrip:")
    assert not os.listdir(second.out)


def test_the_page(box):
    need("jq")
    check_out(box)
    scripts = re.findall(r"```sh\n(.*?)```", (SOURCE / "docs/caching.md").read_text(), re.S)
    box.bare("bash", "-eo", "pipefail", "-c", "".join(scripts)).ok()
    assert box.path("built").exists() and not os.listdir(box.out)
