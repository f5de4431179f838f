"""Functions, files, lines and inline chains agree with llvm-symbolizer's."""

import functools
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "bench"))

import chains  # noqa: E402

pytestmark = pytest.mark.skipif(
    not shutil.which("llvm-symbolizer"), reason="needs llvm-symbolizer"
)

CONTAINERS = """
#include <algorithm>
#include <map>
#include <string>
#include <vector>
int main(int argc, char **argv) {
    std::vector<std::string> words(argv, argv + argc);
    std::map<std::string, int> counts;
    std::sort(words.begin(), words.end(), [](auto &a, auto &b) { return a > b; });
    for (auto &word : words)
        counts[word]++;
    return counts.size();
}
"""


@pytest.fixture
def assert_agreement(build_dir):
    def check(program, reference=None):
        addresses = chains.pick_addresses(program, 500)
        result = chains.compare(build_dir / "symbolize", program, addresses, reference)
        assert not result.unexplained
        assert result.with_line > 250 and result.with_inlines > 50

    return check


def compile_in(directory, text, command, output):
    (directory / "containers.cc").write_text(text)
    words = [*command.split(), "-O2", "containers.cc", "-o", output]
    subprocess.run(words, cwd=directory, check=True)
    return directory / output


@pytest.fixture(scope="module")
def containers(tmp_path_factory):
    """containers(command) compiles them once, all in one directory."""
    directory = tmp_path_factory.mktemp("containers")

    @functools.cache
    def build(command, text=CONTAINERS):
        return compile_in(directory, text, command, f"build{build.cache_info().currsize}")

    return build


@pytest.mark.parametrize(
    "command",
    [
        "g++ -gdwarf-4",
        "g++ -gdwarf-5 -gz -ffunction-sections -Wl,--gc-sections",
        "g++ -g -flto",
        "clang++ -gdwarf-5 -fuse-ld=lld",
        "clang++ -gdwarf-5 -gsplit-dwarf",
    ],
)
def test_cxx(containers, assert_agreement, command):
    assert_agreement(containers(command))


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_split_units_match_the_unsplit_build(containers, assert_agreement, version):
    plain = containers(f"g++ {version}")
    assert_agreement(containers(f"g++ {version} -gsplit-dwarf"), plain)


def test_dwz_changes_no_chain(tmp_path, containers, assert_agreement):
    plain = containers("g++ -gdwarf-5")
    program, twin = (Path(shutil.copy(plain, tmp_path / name)) for name in "ab")
    subprocess.run(["dwz", "-m", tmp_path / "common.debug", program, twin], check=True)
    assert_agreement(program, plain)


def test_rust(workload, assert_agreement):
    assert_agreement(workload("collections", "-g"))


def test_comparison_notices_a_moved_line(containers, build_dir):
    program = containers("g++ -gdwarf-5")
    moved = containers("g++ -gdwarf-5", "\n" + CONTAINERS)
    addresses = chains.pick_addresses(program, 500)
    driver = build_dir / "symbolize"
    assert chains.compare(driver, program, addresses, moved).unexplained
