"""The fuzz targets keep working: without libFuzzer, each accepts all of its seeds."""

import shutil
import subprocess

import pytest


def test_every_target_accepts_its_seeds(source_dir, build_dir, scratch):
    replay = build_dir / "fuzz-replay"
    tools = ["clang", "ld.lld", "llvm-objcopy", "dwz", "zstd"]
    if not replay.exists() or not all(map(shutil.which, tools)):
        pytest.skip("needs 'make fuzz-replay fuzz-loosen', clang, lld, llvm, dwz and zstd")
    targets = subprocess.check_output([replay], text=True).split()
    assert targets
    for target in targets:
        seeds = scratch / f"seeds-{target}"
        subprocess.run([source_dir / "tests/fuzz/seeds.py", build_dir, target, seeds], check=True)
        names = sorted(path.name for path in seeds.iterdir())
        assert names, target
        result = subprocess.run(
            [replay, target, *names],
            cwd=seeds,
            env={"HOME": seeds, "TMPDIR": seeds},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        assert result.returncode == 0, (target, result.stderr.decode(errors="replace"))
