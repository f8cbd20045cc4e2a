"""Small packages in the layout of each registry, served from a folder on loopback."""

import functools
import hashlib
import http.server
import io
import json
import tarfile
import threading
import zipfile


def tarball(files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return out.getvalue()


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return out.getvalue()


def npm(url, name):
    manifest = {"name": name, "version": "1.0.0"}
    data = tarball({"package/package.json": json.dumps(manifest), "package/ca.pem": "public",
                    "package/index.js": "module.exports = 'done'"})
    dist = {"tarball": f"{url}/npm/{name}.tgz", "shasum": hashlib.sha1(data).hexdigest()}
    return {f"npm/{name}.tgz": data, f"npm/{name}": json.dumps({
        "name": name, "dist-tags": {"latest": "1.0.0"}, "time": {"1.0.0": "2020-01-01T00:00:00Z"},
        "versions": {"1.0.0": {**manifest, "dist": dist}}})}


def python(url, name):
    wheel, info = f"{name}-1.0-py3-none-any.whl", f"{name}-1.0.dist-info"
    files = {f"{name}.py": "WORD = 'done'",
             f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
             f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"}
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    return {f"python/{wheel}": zipped(files),
            f"python/{name}/index.html": f'<!DOCTYPE html><a href="../{wheel}">{wheel}</a>'}


def cargo(url, name):
    data = tarball({f"{name}-1.0.0/Cargo.toml": f'[package]\nname="{name}"\nversion="1.0.0"\n',
                    f"{name}-1.0.0/src/lib.rs": 'pub const WORD: &str = "done";'})
    return {"cargo/config.json": json.dumps({"dl": f"{url}/cargo/dl"}),
            f"cargo/dl/{name}/1.0.0/download": data,
            f"cargo/{name[:2]}/{name[2:4]}/{name}": json.dumps({
                "name": name, "vers": "1.0.0", "deps": [], "features": {}, "yanked": False,
                "cksum": hashlib.sha256(data).hexdigest()})}


def go(url, name):
    module = f"example.test/{name}"
    return {f"go/{module}/@v/v1.0.0.info": '{"Version": "v1.0.0"}',
            f"go/{module}/@v/v1.0.0.mod": f"module {module}\n",
            f"go/{module}/@v/v1.0.0.zip": zipped({
                f"{module}@v1.0.0/go.mod": f"module {module}\n",
                f"{module}@v1.0.0/a.go": f'package {name}\nconst Word = "done"\n'})}


def maven(url, name):
    pom = (f"<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>{name}"
           "</artifactId><version>1</version><packaging>pom</packaging></project>")
    stem = f"maven/test/{name}/1/{name}-1"
    return {f"{stem}.pom": pom, f"{stem}.pom.sha1": hashlib.sha1(pom.encode()).hexdigest(),
            f"{stem}.jar": zipped({"word": "done"})}


def nuget(url, name):
    spec = (f"<package><metadata><id>{name}</id><version>1.0.0</version><authors>a</authors>"
            "<description>a</description></metadata></package>")
    source = 'static class Words { public const string Word = "done"; }'
    return {"nuget/index.json": json.dumps({"version": "3.0.0", "resources": [
                {"@id": f"{url}/nuget/", "@type": "PackageBaseAddress/3.0.0"}]}),
            f"nuget/{name}/index.json": '{"versions": ["1.0.0"]}',
            f"nuget/{name}/1.0.0/{name}.1.0.0.nupkg": zipped({
                f"{name}.nuspec": spec, "build/Words.cs": source,
                f"build/{name}.props": '<Project><ItemGroup><Compile Include='
                '"$(MSBuildThisFileDirectory)Words.cs"/></ItemGroup></Project>'})}


def composer(url, name):
    release = {"name": f"test/{name}", "version": "1.0.0", "autoload": {"files": ["a.php"]},
               "dist": {"type": "zip", "url": f"{url}/composer/{name}.zip"}}
    return {f"composer/{name}.zip": zipped({"a.php": "<?php const WORD = 'done';"}),
            f"composer/{name}/packages.json": json.dumps({
                "packages": {f"test/{name}": {"1.0.0": release}}})}


class Handler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def serve(folder):
    """Serves the packages `cold` and `warm`, and returns the server."""
    server = http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(Handler, directory=folder))
    for layout in (npm, python, cargo, go, maven, nuget, composer):
        for name in ("cold", "warm"):
            for path, data in layout(f"http://127.0.0.1:{server.server_port}", name).items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(data if isinstance(data, bytes) else data.encode())
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server
