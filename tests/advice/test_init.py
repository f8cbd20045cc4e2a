import os

import pytest


def init(box):
    box.cli("policy", "init").ok()
    box.cli("policy", "validate", "-p", "landstrip.yaml").ok()
    return box.cli("policy", "resolve", "-p", "landstrip.yaml").ok().json["allowedDomains"]


@pytest.mark.parametrize("name, text, hosts", [
    ("package-lock.json", '{"resolved":"https://a.test/x.tgz","funding":{"url":"https://no.test"},'
     '"b":{"resolved": "git+ssh://git@B.test:22/x"}}', ["a.test", "b.test:22"]),
    ("pnpm-lock.yaml", "  resolution: {tarball: https://a.test/x.tgz}\n"
     "  deprecated: see https://no.test\n", ["a.test"]),
    ("yarn.lock", 'x@1:\n  resolved "https://a.test/x.tgz#1"\n', ["a.test"]),
    (".npmrc", "@s:registry=https://a.test/\n; registry=https://no.test\n", ["a.test"]),
    (".yarnrc.yml", 'npmRegistryServer: "https://a.test"\n', ["a.test"]),
    ("requirements.txt", "-i https://a.test/simple\n--extra-index-url https://b.test\n"
     "# --index-url https://no.test\n", ["b.test", "a.test"]),
    ("pyproject.toml", '[project.urls]\nHome = "https://no.test"\n[[tool.uv.index]]\n'
     'url = "https://a.test/simple"\n', ["a.test"]),
    ("uv.lock", 'source = { registry = "https://a.test" }\n'
     'sdist = { url = "https://b.test/x" }\n', ["a.test", "b.test"]),
    ("Cargo.lock", 'source = "registry+https://no.test/index"\n'
     'source = "sparse+https://a.test/"\n', ["a.test"]),
    (".cargo/config.toml", '[source.m]\nregistry = "sparse+https://a.test/"\n', ["a.test"]),
    ("go.env", "GOPROXY=https://a.test,https://b.test|direct\n", ["a.test", "b.test"]),
    ("pom.xml", "<url>https://no.test</url><repository>\n<url>https://a.test/m</url>\n"
     "</repository><scm><url>https://no.test</url></scm>", ["a.test"]),
    ("build.gradle.kts", 'maven {\n url = uri("https://a.test/m")\n}\n// https://no.test\n',
     ["a.test"]),
    ("gradle/wrapper/gradle-wrapper.properties", "distributionUrl=https\\://a.test/g.zip\n",
     ["a.test"]),
])
def test_hosts_are_proposed(box, name, text, hosts):
    box.write(name, text)
    assert sorted(init(box)) == sorted(hosts)
    assert f"# from {name}\n" in box.read("landstrip.yaml")


def test_the_users_settings_count_only_for_the_projects_tools(box):
    box.write("go.mod")
    box.write("~/.config/go/env", "GOPROXY=https://a.test\n")
    box.write("~/.npmrc", "registry=https://no.test\n")
    assert init(box) == ["a.test"]


def test_with_no_host_it_says_how_to_find_one_and_the_policy_runs(box):
    box.write("package.json", "{}")
    assert init(box) == []
    assert "npm config get registry" in box.read("landstrip.yaml")
    assert box.sh(box.path("landstrip.yaml"), "touch f").ok().stderr == ""


def test_the_files_are_not_trusted(box):
    urls = ["https://me:hunter2@a.test/hunter2", "https://*", "https://*.no.test",
            "http://192.0.2.1/", "http://localhost:22", "https://no.test:0", "https://hunter2/@x",
            "https://no\x1b[2J.test", "https://no.test$(x)", "https://" + "a." * 3000 + "test"]
    box.write(".npmrc", "".join(f"registry={url}\n" for url in urls))
    os.mkfifo(box.path("yarn.lock"))
    assert init(box) == ["a.test"]
    text = box.read("landstrip.yaml")
    assert '# - "192.0.2.1"' in text and "hunter2" not in text and "no.test" not in text


def test_a_flood_of_hosts_is_cut_short(box):
    box.write("yarn.lock", "".join(f'  resolved "https://h{n}.test"\n' for n in range(500)))
    assert len(init(box)) == 20
    assert "480 more hosts" in box.read("landstrip.yaml")


def test_nothing_is_overwritten(box):
    box.write("landstrip.yaml", "mine")
    box.path("link.yaml").symlink_to(box.out / "new")
    for options in ([], ["-o", "link.yaml"]):
        result = box.cli("policy", "init", *options)
        assert result.status == 1 and "exists already" in result.trap["message"]
    assert box.read("landstrip.yaml") == "mine" and not (box.out / "new").exists()
    assert box.cli("policy", "init", "-o", "p.json").status == 2
