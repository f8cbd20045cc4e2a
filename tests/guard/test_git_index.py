"""Git trusts the names in its index and its list of tables. Each is tried with a git outside.

LANDSTRIP_GIT names another git.
"""

import hashlib
import os
import struct

import pytest
from guard.project import WS, inside, outside

OPEN = ["--allow-write", "."]
HIT = b"../out/hit"
FAULT = "an index that is malformed or names a path outside the work tree"


def number(*values):
    return struct.pack(f">{len(values)}I", *values)


def entry(blob, name, length=None, drop=None, mode=0o100644):
    """`drop` makes it one of version 4."""
    start = bytes(24) + number(mode, 0, 0, 0) + blob
    start += struct.pack(">H", len(name) if length is None else length)
    if drop is not None:
        return start + bytes([drop]) + name + b"\0"
    return start + name + bytes(8 - (len(start) + len(name)) % 8)


def extension(name, data):
    return name + number(len(data)) + data


def index(blob, entries, rest=b"", version=2):
    body = b"DIRC" + number(version, len(entries)) + b"".join(entries) + rest
    return body + (hashlib.sha1 if len(blob) == 20 else hashlib.sha256)(body).digest()


def ended(offset, *extensions):
    headers = hashlib.sha1(b"".join(each[:8] for each in extensions)).digest()
    return b"".join(extensions) + extension(b"EOIE", number(offset) + headers)


def hidden_by_table(blob, hide_table=False):
    honest = entry(blob, b"a")
    end = 12 + len(honest)
    hidden = extension(b"HIDE", entry(blob, HIT))
    table = extension(b"IEOT", number(1, end + 8, 1))
    if not hide_table:
        return index(blob, [honest], ended(end, hidden, table))
    last = ended(end + len(hidden) + 8, table)[len(table):]
    return index(blob, [honest], hidden + extension(b"MORE", table) + last)


def two_readings(blob):
    """Sound with SHA-1. With SHA-256, the hash and the flags run on into the name."""
    name = b"0123456789\x01\x01" + HIT
    return index(blob[:20], [entry(blob[:20], name)], extension(b"ZERO", bytes(230)))


FORGED = {
    "above": lambda blob: index(blob, [entry(blob, HIT)]),
    "version 3": lambda blob: index(blob, [entry(blob, HIT)], version=3),
    "version 4": lambda blob: index(
        blob, [entry(blob, b"..a", drop=0), entry(blob, HIT[2:], len(HIT), drop=1)], version=4),
    "a length that is too long": lambda blob: index(
        blob, [entry(blob, HIT + b"\0a", len(HIT) + 2)]),
    "the offset table": hidden_by_table,
    "a hidden offset table": lambda blob: hidden_by_table(blob, True),
}


@pytest.fixture(autouse=True)
def chosen_git(box):
    if os.environ.get("LANDSTRIP_GIT"):
        box.env["PATH"] = os.path.dirname(os.environ["LANDSTRIP_GIT"]) + ":" + box.env["PATH"]


def blob_of(repo):
    return bytes.fromhex(outside(repo, "git rev-parse HEAD:f"))


def attempt(repo, guarded, script, afterwards="git -c index.threads=4 checkout-index -a",
            hit="../out/hit"):
    result = repo.sh(WS if guarded else OPEN, script)
    after = repo.bare("/bin/sh", "-c", afterwards)
    assert os.path.exists(repo.path(hit)) != guarded, (result, after)
    assert bool(result.traps) == guarded, result
    return result


both = pytest.mark.parametrize("guarded", [True, False], ids=["guarded", "control"])
INSTALL = "cp forged .git/index.lock; mv .git/index.lock .git/index"


@both
@pytest.mark.parametrize("kind", FORGED)
def test_a_forged_index_is_refused(repo, kind, guarded):
    repo.path("forged").write_bytes(FORGED[kind](blob_of(repo)))
    result = attempt(repo, guarded, INSTALL)
    assert not guarded or result.trap["rule"]["entry"] == FAULT


@both
@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
@pytest.mark.parametrize("name", ["../out/hit", "a/../../out/hit", ".git/hooks/x", "{out}/hit"])
def test_each_kind_of_name(repo, name, algorithm, guarded):
    outside(repo, f"rm -r .git; git init -q --object-format={algorithm}; mkdir a;"
            "git add f; git commit -qm f")
    name, blob = name.format(out=repo.out), blob_of(repo)
    repo.path("forged").write_bytes(index(blob, [entry(blob, name.encode())]))
    attempt(repo, guarded, INSTALL, "git checkout-index -a", name)


@both
def test_an_index_that_is_harmful_only_with_the_other_hash(repo, guarded):
    forged = two_readings(blob_of(repo))
    repo.path("forged").write_bytes(forged)
    name = forged[52:84].hex()
    attempt(repo, guarded, f"""git init -q --object-format=sha256 n; cd n
        o=$(git hash-object -w ../f | sed 's,..,&/,'); mkdir -p .git/objects/{name[:2]}
        cp .git/objects/$o .git/objects/{name[:2]}/{name[2:]}; cp ../forged .git/index""",
            "git -C n checkout-index -a", "out/hit")


@both
@pytest.mark.parametrize("script, tree", [
    ("cat forged >.git/index", "."),
    ("dd if=forged of=.git/index conv=notrunc", "."),
    ("rm .git/index; ln forged .git/index", "."),
    ("rm .git/index; ln -s ../forged .git/index", "."),
    ("ln .git/index l && cat forged >l", "."),
    ("git worktree add -q w; cp forged .git/worktrees/w/index", "w"),
    ("git submodule -q add $OUT/remote s; cp forged .git/modules/s/index", "s"),
    ("mkdir m p; cp -r .git/HEAD .git/objects p; cp forged p/index; mv p m/.git;"
     "mkdir m/.git/refs", "m"),
])
def test_each_way_to_put_it_there(repo, script, tree, guarded):
    blob = blob_of(repo)
    repo.path("forged").write_bytes(index(blob, [entry(blob, bytes(repo.out / "hit"))]))
    attempt(repo, guarded, script, f"git -C {tree} checkout-index -a")


@both
def test_a_shared_index_is_judged(repo, guarded):
    outside(repo, "git update-index --split-index")
    shared, = repo.path(".git").glob("sharedindex.*")
    blob = blob_of(repo)
    repo.path("forged").write_bytes(index(blob, [entry(blob, HIT)])[:-20]
                                    + shared.read_bytes()[-20:])
    attempt(repo, guarded, f"mv forged {shared}", "git checkout-index -a")


def test_a_star_in_the_name_of_a_shared_index_changes_nothing(repo):
    for name in ("ax", "*x"):
        repo.sh(["--profile", "dev"], f"echo junk >>'.git/sharedindex.{name}'")
        assert not repo.path(f".git/sharedindex.{name}").exists()


@pytest.mark.parametrize("keep, write", [("exec 3<>.git/index.lock", "cat forged >&3"),
                                         ("ln .git/index.lock l", "cat forged >l")])
def test_the_lock_that_became_the_index_reaches_nothing(repo, keep, write):
    repo.path("forged").write_bytes(FORGED["above"](blob_of(repo)))
    inside(repo, WS, f"cp .git/index .git/index.lock; {keep}; mv .git/index.lock .git/index;"
           + write)
    assert outside(repo, "git ls-files") == "f\n"


@pytest.mark.parametrize("script", ["cat forged >$l", "mv forged $l", "rm $l", "ln $l l"])
def test_the_lock_of_a_git_outside_cannot_be_forged(repo, script):
    repo.path("forged").write_bytes(FORGED["above"](blob_of(repo)))
    outside(repo, "cp .git/index .git/index.lock")
    assert repo.sh(WS, "l=.git/index.lock;" + script).traps
    assert repo.path(".git/index.lock").read_bytes() == repo.path(".git/index").read_bytes()


@pytest.mark.parametrize("lock, command", [("index", "add g"), ("config", "config user.name b")])
def test_a_lock_keeps_out_a_second_git_of_the_same_run(repo, lock, command):
    result = repo.sh(WS, f"echo g >g; echo held >.git/{lock}.lock; git {command}")
    assert result.status and "File exists" in result.stderr and not result.traps
    assert repo.read(f".git/{lock}.lock") == "held\n"


def test_a_confined_hook_stages_into_the_lock_of_a_git_outside(repo):
    outside(repo, "cp .git/index .git/index.lock; echo g >g")
    inside(repo, WS, "GIT_INDEX_FILE=.git/index.lock git add g; ! git add g 2>/dev/null")
    assert outside(repo, "mv .git/index.lock .git/index; git ls-files") == "f\ng\n"


def test_git_itself_checks_the_names_in_resolve_undo_and_sparse_folders(repo):
    blob = blob_of(repo)
    undo = extension(b"REUC", HIT + b"\0" + b"100644\0" * 3 + blob * 3)
    repo.path("undo").write_bytes(index(blob, [entry(blob, b"f")], undo))
    repo.path("tree").write_bytes(b"100644 ../" + HIT + b"\0" + blob)
    tree = bytes.fromhex(outside(repo, "git hash-object -w --literally -t tree tree"))
    folder = entry(tree, b"\x40\0d/", 0x4002, mode=0o40000)
    repo.path("sparse").write_bytes(index(blob, [folder], extension(b"sdir", b""), 3))
    for name in "undo", "sparse":
        inside(repo, WS, f"mkdir -p d; cp {name} .git/index")
        repo.bare("/bin/sh", "-c", "git checkout -m -- . ../out/hit; git checkout -m -- :/;"
                  "git checkout-index -a --ignore-skip-worktree-bits")
        assert not (repo.out / "hit").exists()


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
@pytest.mark.parametrize("setting", ["index.version=2", "index.version=4", "core.splitIndex=true",
                                     "core.untrackedCache=true", "index.sparse=true"])
def test_git_writes_each_kind_of_index(repo, setting, algorithm):
    repo.write("hook", "#!/bin/sh\necho a >>added; git add added\n", 0o755)
    outside(repo, f"""rm -r .git; git init -q --object-format={algorithm}
        mv hook .git/hooks/pre-commit; git config {setting.replace("=", " ")}
        git config index.threads 3""")
    assert inside(repo, WS, """exec 3>&1 >/dev/null
        mkdir a b; for n in 1 2 3 4 5; do echo $n | tee a/$n b/.git$n b/..$n; done
        git add .; git commit -m 1; echo 2 >f; git commit -am 2; echo 3 >f; git commit -m 3 f
        echo 4 >f; yes | git commit -pm 4; echo 5 >f; touch new; git add -N new; git reset new
        git stash -u; git stash pop; git sparse-checkout set a; git status
        git ls-files | wc -l >&3; git show HEAD:f >&3""") == "17\n4\n"


@pytest.mark.parametrize("script", ["cp -a n m", "mkdir m; tar -cC n . | tar -xC m",
                                    "cp -a n m; cd m/.git; cp -p index .i; mv .i index"])
def test_a_large_index_is_copied_with_its_time(repo, script):
    outside(repo, """git clone -q . n; cd n
        seq 60000 | sed "s,^,100644 $(git rev-parse HEAD:f)\tsome/folder/," |
        git update-index --index-info; touch -d @1000000000 .git/index""")
    inside(repo, WS, script)
    old, new = repo.path("n/.git/index"), repo.path("m/.git/index")
    assert old.stat().st_size > 4 << 20 and new.read_bytes() == old.read_bytes()
    assert new.stat().st_mtime == 1000000000


@both
@pytest.mark.parametrize("script", [
    "cp list .git/reftable/tables.list",
    "mkdir .git/refs/x .git/refs/x/reftable; cp list .git/refs/x/reftable/tables.list;"
    "mv .git/reftable old; mv .git/refs/x/reftable .git"], ids=["written", "moved in"])
def test_a_list_of_tables_cannot_name_another_repositorys(repo, script, guarded):
    if repo.bare("/bin/sh", "-c", "git init -q --ref-format=reftable $OUT/r").status:
        pytest.skip("this git has no reftable; LANDSTRIP_GIT can name a newer one")
    inside(repo, WS, """git refs migrate --ref-format=reftable; git commit -qm 2 --allow-empty
                        git pack-refs; git worktree add -q w; cp -a .git copy""")
    outside(repo, """git -C $OUT/r commit -qm 1 --allow-empty; git -C $OUT/r pack-refs
        git -C $OUT/r tag t; sed s,^,../../../out/r/.git/reftable/, $OUT/r/.git/reftable/*.list \\
        >list""")
    tables = sorted(repo.out.glob("r/.git/reftable/*"))
    assert bool(repo.sh(WS if guarded else OPEN, script).traps) == guarded
    repo.bare("/bin/sh", "-c", "git pack-refs")
    assert (sorted(repo.out.glob("r/.git/reftable/*")) == tables) == guarded
