"""Functions, files, lines and inline chains agree with llvm-symbolizer's."""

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


def build_containers(directory, command):
    (directory / "containers.cc").write_text(CONTAINERS)
    words = [*command.split(), "-O2", "containers.cc", "-o", "containers"]
    subprocess.run(words, cwd=directory, check=True)
    return directory / "containers"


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
def test_cxx(tmp_path, assert_agreement, command):
    assert_agreement(build_containers(tmp_path, command))


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_split_units_match_the_unsplit_build(tmp_path, assert_agreement, version):
    plain = build_containers(tmp_path, f"g++ {version}").rename(tmp_path / "plain")
    assert_agreement(build_containers(tmp_path, f"g++ {version} -gsplit-dwarf"), plain)


def test_dwz_changes_no_chain(tmp_path, assert_agreement):
    program = build_containers(tmp_path, "g++ -g")
    plain, twin = (Path(shutil.copy(program, tmp_path / name)) for name in "ab")
    subprocess.run(["dwz", "-m", tmp_path / "common.debug", program, twin], check=True)
    assert_agreement(program, plain)


def test_rust(workload, assert_agreement):
    assert_agreement(workload("collections", "-g"))


def test_comparison_notices_a_moved_line(tmp_path, build_dir):
    program = build_containers(tmp_path, "g++ -g").rename(tmp_path / "first")
    (tmp_path / "containers.cc").write_text("\n" + CONTAINERS)
    subprocess.run(["g++", "-g", "-O2", "containers.cc"], cwd=tmp_path, check=True)
    addresses = chains.pick_addresses(program, 500)
    driver = build_dir / "symbolize"
    assert chains.compare(driver, program, addresses, tmp_path / "a.out").unexplained
