"""What the benchmarks profile. Each function prepares a job and returns its command."""

import os
import shutil
import subprocess
from pathlib import Path

from bench import SOURCE, Bench, Command, Unavailable

RUST_MODULE = """
pub mod part@ {
    use std::collections::{BTreeMap, HashMap};

    #[derive(Clone, Debug, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]
    pub struct Key { pub name: String, pub parts: Vec<u32>, pub tag: [u8; @] }

    pub fn tally(keys: &[Key]) -> String {
        let mut counts: HashMap<Key, usize> = HashMap::new();
        for key in keys { *counts.entry(key.clone()).or_default() += @; }
        let ordered: BTreeMap<_, _> = counts.into_iter().collect();
        format!("{:?}", ordered)
    }
}
"""

CXX_HEADERS = ["algorithm", "map", "regex", "string", "vector"]
CXX_FUNCTION = """
struct Key@ { std::string name; int parts[@]; };
int tally@(std::vector<Key@> keys) {
    std::map<std::string, Key@> found;
    std::sort(keys.begin(), keys.end(), [](auto &a, auto &b) { return a.name < b.name; });
    for (auto &key : keys)
        if (std::regex_match(key.name, std::regex("a+@"))) found[key.name] = key;
    return found.size();
}
"""

NODE_SCRIPT = """
const zlib = require("zlib");
for (let round = 0; round < 40; round++) {
    const rows = Array.from({ length: 20000 }, (_, i) =>
        ({ id: i, name: "row" + (i * 7919 + round) % 10007, tags: [i % 7, i / 3] }));
    const text = JSON.stringify(rows);
    JSON.parse(text).sort((a, b) => a.name.localeCompare(b.name));
    zlib.gzipSync(text.replace(/row(\\d+)/g, "$1"));
}
"""

PYTHON_SCRIPT = """
import json, re, time
rows = [{"id": i, "name": f"row{i * 7919 % 10007}"} for i in range(5000)]
while time.process_time() < 60:
    text = json.dumps(sorted(rows, key=lambda row: row["name"]))
    json.loads(re.sub(r"row(\\d+)", r"\\1", text))
"""

C_FILE = '#include <stdio.h>\nvoid print@(int n) { while (n--) puts("@"); }\n'
MAKEFILE = "all: $(patsubst %.c,%.o,$(wildcard *.c))\nCFLAGS = -O2\n"


def repeated(template: str, count: int) -> str:
    return "".join(template.replace("@", str(i + 1)) for i in range(count))


def need(program: str) -> str:
    if not shutil.which(program):
        raise Unavailable(f"needs {program}: run scripts/install-deps --tests")
    return program


def rustc(bench: Bench) -> Command:
    # The rustc on PATH may be rustup's proxy, which is another program.
    sysroot = subprocess.check_output([need("rustc"), "--print=sysroot"], text=True)
    source = bench.write("generated.rs", repeated(RUST_MODULE, 14))
    compiler = Path(sysroot.strip()) / "bin/rustc"
    return [compiler, "-O", "--crate-type=lib", "-Ccodegen-units=1", source]


def cc1plus(bench: Bench) -> Command:
    headers = "".join(f"#include <{name}>\n" for name in CXX_HEADERS)
    source = bench.write("generated.cc", headers + repeated(CXX_FUNCTION, 4))
    return [need("g++"), "-O2", "-c", source]


def node(bench: Bench) -> Command:
    return [need("node"), bench.write("rows.js", NODE_SCRIPT)]


def parallel_build(bench: Bench) -> Command:
    for i in range(400):
        bench.write(f"project/file{i}.c", C_FILE.replace("@", str(i)))
    project = bench.write("project/Makefile", MAKEFILE).parent
    return ["make", "--silent", "--always-make", f"-j{os.cpu_count()}", "-C", project]


def kernel_heavy(bench: Bench) -> Command:
    return [bench.compile(SOURCE / "tests/workloads/kernel_heavy.c"), "2000"]


def steady_minute(bench: Bench) -> Command:
    return ["/usr/bin/python3", bench.write("steady.py", PYTHON_SCRIPT)]
