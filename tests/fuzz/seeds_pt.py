"""Seeds for Intel PT: a tiny program, single-stepped by pt-truth."""

from collections.abc import Iterator

from common import Tools, sized

PROGRAM = """
.macro function name
.type \\name, @function
\\name:
.endm
.globl _start
function _start
  mov $12, %ebx
again:
  lea leaf(%rip), %rax
  call *%rax
  call outer
  dec %ebx
  jnz again
  mov $231, %eax  # exit_group
  xor %edi, %edi
  syscall
.size _start, . - _start
function outer
  test $3, %bl
  jnz leaf
  mov $39, %eax  # getpid
  syscall
  call leaf
  ret
.size outer, . - outer
function leaf
  ret
.size leaf, . - leaf
"""
RECORDINGS = [
    "--psb-bytes=100 --overflow-at=60",
    "--cpus=2 --turn=30 --timing=mtc --noretcomp",
    "--psb-bytes=50 --piece-bytes=150 --snapshots --timing=tsc",
]
VIEWS = range(9)  # see fuzz_pt.c


def pt(tools: Tools) -> Iterator[bytes]:
    (tools.scratch / "program.s").write_text(PROGRAM)
    linking = ["-static", "-nostdlib", "-fuse-ld=lld", "-Wl,--build-id"]
    tools.run("clang", *linking, "program.s", "-o", "program")
    program = sized((tools.scratch / "program").read_bytes())
    recordings = []
    for options in RECORDINGS:
        tools.run(tools.build / "pt-truth", "--whole", *options.split(), "./program")
        recordings.append((tools.scratch / "perf.data").read_bytes())
    for view in VIEWS:
        yield bytes([view]) + program + recordings[view % len(recordings)]
