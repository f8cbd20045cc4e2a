"""Each shell is asked what it would offer, and that is held against the programs' own help."""

import re

import pytest
from harness import SOURCE, need

FOLDER = SOURCE / "cli/completions"

BASH = """
source "$1/landstrip.bash"; shift
for line; do
    read -ra COMP_WORDS <<<"$line"
    [[ $line == *' ' ]] && COMP_WORDS+=('')
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    _landstrip
    echo "${COMPREPLY[*]}"
done
"""
FISH = """
source $argv[1]/landstrip.fish
for line in $argv[2..]
    echo (complete -C $line | string replace -r '\\t.*' '')
end
"""
# zsh completes only at a terminal, so _arguments is replaced by a reader of its specifications.
ZSH = """
folder=$1; shift
_arguments() {
    local spec offers=()
    for spec; do
        if [[ $words[-1] == -* ]]; then
            [[ $spec == ('*'|)-* ]] && offers+=(${${${spec#\\*}%%\\[*}%=})
        elif [[ $words[-2] == -* && $spec == $words[-2]=* ||
                $words[-2] != -* && $spec == 1:* ]]; then
            offers+=(${${spec##*\\(}%\\)})
        fi
    done
    echo -E "$offers"
}
complete_line() { source $folder/_landstrip }
for line; do
    words=("${(@s: :)line}") CURRENT=$#words service=$words[1]
    complete_line
done
"""
SHELLS = {"bash": ["-c", BASH, "bash"], "zsh": ["-fc", ZSH, "zsh"], "fish": ["-N", "-c", FISH]}
FISH_CASE, ZSH_CASE = (pytest.param(name, marks=pytest.mark.heavy) for name in ("fish", "zsh"))


def offers(box, shell, lines):
    output = box.bare(need(shell), *SHELLS[shell], FOLDER, *lines).ok()
    assert output.stderr == ""
    return dict(zip(lines, (set(line.split()) for line in output.stdout.split("\n"))))


def options_in(command, help_text):
    """What should be offered for a dash, and for each option that has a fixed set of values."""
    expected = {f"{command} -": set()}
    for names, value in re.findall(r"^ +((?:-\w, )?--[\w-]+)(?: (\S+))?", help_text, re.M):
        expected[f"{command} -"] |= set(names.split(", "))
        if "|" in value:
            expected[f"{command} {names} "] = set(value.split("|"))
    expected[f"{command} -"] |= set(re.findall(r"\(or (--[\w-]+)\)", help_text))
    return expected


def expected_offers(box):
    listing = box.cli("--help").ok().stdout.split("Commands:\n")[1].split("\n\n")[0]
    commands = [line.split("  ")[1].split() for line in listing.splitlines()]
    agents = re.split(", | or ", re.search("AGENT +Run (.*) in the sandbox", listing)[1])
    expected = {"landstrip ": {words[0] for words in commands} - {"AGENT"} | set(agents),
                "landstrip policy ": {words[1] for words in commands if words[0] == "policy"},
                "landstrip policy explain ": {"read", "write", "connect", "bind"}}
    for words in commands:
        if words[0] == "AGENT":
            expected |= options_in("landstrip", box.cli("help", "AGENT").ok().stdout)
        elif words[0] != "help":
            help_text = box.cli(*words, "--help").ok().stdout
            expected |= options_in(" ".join(["landstrip", *words]), help_text)
    return expected


@pytest.mark.parametrize("shell", ["bash", FISH_CASE, ZSH_CASE])
def test_completions_match_the_option_table(box, shell):
    expected = expected_offers(box)
    assert "workspace-write" in expected["landstrip run --mode "]
    if shell != "fish":
        expected |= options_in("landstrip-exec", box.bare(box.programs.loader, "-h").ok().stdout)
    assert offers(box, shell, list(expected)) == expected


@pytest.mark.parametrize("shell", ["bash", FISH_CASE])
def test_files_and_programs_are_offered(box, shell):
    box.write("policy.json")
    found = offers(box, shell, [f"landstrip run {rest}" for rest in ("-p pol", "-- mkdi", "--")])
    assert found["landstrip run -p pol"] == {"policy.json"}
    assert "mkdir" in found["landstrip run -- mkdi"]
    assert "--mode" in found["landstrip run --"]
