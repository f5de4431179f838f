"""ocount's output, as tests ask about it."""

import re


def counts(result):
    """The count for each event in brief format, whose names may hold commas."""
    rows = (line.rsplit(",", 2) for line in result.stdout.splitlines())
    return {row[0]: int(row[1]) for row in rows if re.fullmatch(r"\d+\.\d\d", row[-1])}


def encodings(box, pmu, events):
    """The raw code that each event gets with libpfm4's tables for pmu."""
    words = ["ocount", "--verbose", f"--events={','.join(events)}", "true"]
    result = box.run("env", f"LIBPFM_FORCE_PMU={pmu}", *words, status=None)
    found = re.findall(r"event (\S+): type \d+, config (0x\w+)", result.stderr)
    assert found, result.stderr
    return {name.lower(): int(code, 16) for name, code in found}
