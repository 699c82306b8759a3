"""What `meson install` and the Debian package put on a machine, used from outside the checkout."""

import json
import os
import re
import shutil
import subprocess

import pytest
from harness import BUILD, NODE, PATIENCE_S, ROOT, looplag, wait_until

SERVER = """
function napInHandler() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50); }
setInterval(napInHandler, 200);
"""

HISTOGRAM_USER = """
#include <looplag/histogram.h>
#include <stdio.h>
int main(void)
{
    looplag_histogram *turns = looplag_histogram_new();
    looplag_histogram_add(turns, 1000000000, 1);
    printf("%.0f", looplag_histogram_delay(turns, 10000000000, 990000) / 1e6);
    looplag_histogram_free(turns);
}
"""

BASH_COMPLETION = """
source "$1"; shift
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
_looplag "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
printf '%s\\n' "${COMPREPLY[@]}"
"""

# zsh completes only in its line editor, so on a terminal. The widget prints the matches, and then a mark.
ZSH_SETUP = """
fpath=($FUNCTIONS $fpath)
autoload compinit && compinit -uD
compadd() { local -a words; builtin compadd -O words "$@"; print -rl -- '' $words; builtin compadd "$@" }
show() { BUFFER=$line CURSOR=$#line; zle complete-word; BUFFER=; print END }
zle -N show
bindkey '^T' show
"""
ZSH_DRIVER = """
zmodload zsh/zpty
zpty shell zsh -di
for line; do
    zpty -w shell "line='$line'"$'\\n\\C-t'
    zpty -r shell seen '*END*'
    print -r -- $seen
done
zpty -d shell
"""


def run(*argv, **options):
    return subprocess.run(
        argv, check=True, stdout=subprocess.PIPE, text=True, timeout=PATIENCE_S, **options
    ).stdout


def build_option(name):
    options = json.loads((BUILD / "meson-info" / "intro-buildoptions.json").read_text())
    return next(option["value"] for option in options if option["name"] == name)


def prefix_in(root):
    return root / build_option("prefix").lstrip("/")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    root = tmp_path_factory.mktemp("installed")
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", root)
    return root


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return run(ROOT / "share" / "debian" / "package.sh", BUILD, tmp_path_factory.mktemp("package")).strip()


@pytest.fixture(scope="module")
def unpacked(package, tmp_path_factory):
    root = tmp_path_factory.mktemp("unpacked")
    run("dpkg-deb", "-x", package, root)
    return root


@pytest.fixture(scope="module")
def options_by_command():
    listing = looplag("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    helps = {line.split()[0]: looplag(line.split()[0], "--help").stdout for line in listing.splitlines()}
    assert {"watch", "report", "gate"} <= set(helps)
    assert [command for command, text in helps.items() if "Example" not in text] == []
    options = {
        command: set(re.findall(r"^  (?:-., )?(--[\w-]+)", text, re.M)) for command, text in helps.items()
    }
    assert {"--help", "--p99", "--output", "--threshold"} <= options["gate"]
    return options


@pytest.mark.parametrize("tree", ["installed", "unpacked"])
def test_the_main_job_needs_no_checkout_and_no_compiler(tree, request, processes, tmp_path):
    (tmp_path / "server.js").write_text(SERVER)
    (tmp_path / "node").symlink_to(shutil.which(NODE))
    path = f"{prefix_in(request.getfixturevalue(tree)) / 'bin'}:{tmp_path}"
    outside = {"cwd": tmp_path, "env": {**os.environ, "PATH": path}}
    server, recording = processes.start("node", "server.js", **outside), tmp_path / "run.jsonl"
    recorder = processes.start("looplag", "record", server.pid, "-o", recording, **outside)
    wait_until(lambda: recording.exists() and "napInHandler" in recording.read_text(), "the handler's name")
    recorder.terminate()
    assert recorder.wait(PATIENCE_S) == 0
    assert "napInHandler" in run("looplag", "report", "run.jsonl", **outside)


def test_the_package_depends_on_its_libraries_and_on_no_compiler(package, unpacked):
    depends = {entry.split()[0] for entry in run("dpkg-deb", "-f", package, "Depends").split(",")}
    for library in ["libbpf", "libdw", "libglib", "libjansson", "libncursesw"]:
        assert any(name.startswith(library) for name in depends), depends
    assert all(re.match("z?lib", name) and not name.endswith("-dev") for name in depends), depends
    assert looplag("--version").stdout == f"looplag {run('dpkg-deb', '-f', package, 'Version')}"
    assert (prefix_in(unpacked) / "share" / "man" / "man1" / "looplag.1.gz").exists()


def test_a_program_builds_against_the_installed_histogram(installed, tmp_path):
    (tmp_path / "user.c").write_text(HISTOGRAM_USER)
    folder = next(installed.rglob("looplag-histogram.pc")).parent
    environment = {**os.environ, "PKG_CONFIG_LIBDIR": str(folder), "PKG_CONFIG_SYSROOT_DIR": str(installed)}
    flags = run("pkg-config", "--cflags", "--libs", "looplag-histogram", env=environment).split()
    if build_option("b_sanitize") not in ("none", []):
        flags.append("-fsanitize=address,undefined")
    compiler = json.loads((BUILD / "meson-info" / "intro-targets.json").read_text())
    compiler = next(each for each in compiler if each["name"] == "looplag-histogram")["target_sources"][0][
        "compiler"
    ]
    run(*compiler, "user.c", "-o", "user", *flags, cwd=tmp_path)
    assert run(tmp_path / "user") == "900"


def test_the_manual_page_has_every_option_under_its_command(installed, options_by_command):
    page = (prefix_in(installed) / "share" / "man" / "man1" / "looplag.1").read_text().replace("\\-", "-")
    sections = dict(re.findall(r"^\.S[HS] (.+)\n((?:(?!\.S[HS] ).*\n)*)", page, re.M))

    def options_in(*titles):
        return set(re.findall(r"\\fB(--[\w-]+)\\fR", "".join(sections[title] for title in titles)))

    for command, options in options_by_command.items():
        shared = ["DESCRIPTION", "TARGETS"] if "--cgroup" in options else ["DESCRIPTION"]
        assert options - options_in(command, *shared) == set(), command
    assert options_in(*sections) - set().union(*options_by_command.values()) == {"--version"}


def report_formats():
    return set(re.search(r"text(, \w+)+", looplag("report", "--help").stdout)[0].split(", "))


def test_bash_completes_every_option(installed, options_by_command):
    prefix = prefix_in(installed)
    script = prefix / "share" / "bash-completion" / "completions" / "looplag"

    def complete(*words):
        return set(
            run("bash", "-c", BASH_COMPLETION, "bash", script, prefix / "bin" / "looplag", *words).split()
        )

    assert complete("") == set(options_by_command)
    for command, options in options_by_command.items():
        assert complete(command, "--") == options
    assert complete("report", "--format", "") == report_formats()
    assert "bash" in complete("gate", "--", "bas")


def test_zsh_completes_every_option(installed, options_by_command, tmp_path):
    prefix = prefix_in(installed)
    (tmp_path / ".zshrc").write_text(ZSH_SETUP)
    wanted = {f"looplag {command} --": options for command, options in options_by_command.items()}
    wanted |= {"looplag ": set(options_by_command), "looplag report --format ": report_formats()}
    variables = {
        "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}",
        "TERM": "dumb",
        "ZDOTDIR": str(tmp_path),
        "FUNCTIONS": str(next(prefix.rglob("_looplag")).parent),
    }
    output = run("zsh", "-fc", ZSH_DRIVER, "zsh", *wanted, env=os.environ | variables)
    for (line, words), offered in zip(wanted.items(), output.split("END")[:-1], strict=True):
        assert words - set(offered.split()) == set(), line
