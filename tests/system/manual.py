"""What the manual says: the examples and options of its pages and of each --help."""

import functools
import re
import shlex
import subprocess
from collections import namedtuple
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("doc/*.md"))]
MAN_PAGES = sorted(SOURCE.glob("doc/man/*.[15]"))
PROGRAMS = [page.stem for page in MAN_PAGES if re.fullmatch(r"\w+\.1", page.name)]
TRACE_COMMANDS = ["list", "record", "report", "snapshot", "start", "stop"]
COMMANDS = PROGRAMS + [f"optrace {command}" for command in TRACE_COMMANDS]
OURS = re.compile(rf"(sudo )?({'|'.join(PROGRAMS)})( |$)")
# The cells under these headings are examples; other code in the text is only checked.
EXAMPLE_COLUMNS = {"Run", "Command", "Write it with", "With opscope"}
PROMPT = re.compile(r"\w*\$ ")

Option = namedtuple("Option", "short long has_value")


@functools.cache
def help_of(programs, command):
    program, *words = command.split()
    done = subprocess.run([programs / program, *words, "--help"], capture_output=True)
    return (done.stdout + done.stderr).decode()


def options_in_help(text):
    rows = re.findall(r"^  (?:(-.), | {4})(--[a-z0-9-]+)(=| \S)?", text, re.MULTILINE)
    return [Option(short, long, bool(value)) for short, long, value in rows]


def plain(roff):
    """The text of some lines of a man page, with the requests that set no font."""
    lines = []
    for line in roff.splitlines():
        if font := re.match(r"\.([BIR]{1,2}) (.*)", line):
            words = re.findall(r'"([^"]*)"|(\S+)', font[2])
            line = (" " * (len(font[1]) == 1)).join(a or b for a, b in words)
        lines.append(line)
    text = re.sub(r"\\f[BIRP]|\\[c&]", "", "\n".join(lines))
    return text.replace(r"\-", "-").replace(r"\(aq", "'").replace(r"\e", "\\")


def man_page_of(command):
    own = SOURCE / f"doc/man/{command.replace(' ', '-')}.1"
    return own if own.exists() else own.with_name(f"{command.split()[0]}.1")


def section(page, title):
    found = re.search(rf"^\.SH {title}\n(.*?)(?=^\.SH|\Z)", page.read_text(), re.M | re.S)
    return plain(found[1]) if found else None


def statements(lines):
    """Shell statements, without comments. Each is a line, or a loop."""
    if any(map(PROMPT.match, lines)):
        lines = [PROMPT.sub("", line, 1) for line in lines if PROMPT.match(line)]
    text = re.sub(r"\\\n\s*| +# .*", "", "\n".join(lines))
    return re.findall(r"^for .*?^done$|^\S[^\n]*", text, re.M | re.S)


def examples_in_markdown(text):
    """Indented blocks are commands. What is not a command stands between fences."""
    text = re.sub(r"^ *```.*?```$", "", text, flags=re.M | re.S)
    for block in re.findall(r"(?<=\n\n)(?: {4}.*\n)+", text):
        yield statements([line[4:] for line in block.splitlines()])
    for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        titles, _, *rows = (re.split(r" ?(?<!\\)\| ?", row) for row in table.splitlines())
        for row in rows:
            cells = [cell for title, cell in zip(titles, row) if title in EXAMPLE_COLUMNS]
            yield mentions(" ".join(cells))


def mentions(text):
    """Our commands, where they stand between backquotes."""
    text = re.sub(r"^ *```.*?```$", "", text, flags=re.M | re.S)
    spans = (" ".join(span.split()) for span in re.findall("`([^`]+)`", text))
    return [span.replace(r"\|", "|") for span in spans if OURS.match(span)]


def examples(source, programs):
    """Lists of statements that belong together, from a page or a command's --help."""
    if source in COMMANDS:
        lines = help_of(programs, source).partition("Examples:\n")[2].splitlines()
        blocks = [statements([line.strip() for line in lines])]
    elif source.suffix == ".md":
        blocks = examples_in_markdown(source.read_text())
    else:
        lines = (section(source, "EXAMPLES") or "").splitlines()
        blocks = [statements([line for line in lines if not re.match(r"\.\w", line)])]
    return [block for block in blocks if block]


def simple_commands(statement):
    """The words of each command in a statement, without sudo and redirections."""
    text = re.sub(r"\$\(.*?\)", "1234", statement)
    lexer = shlex.shlex(text.replace("\n", " ; "), posix=True, punctuation_chars="|&;")
    lexer.whitespace_split = True
    commands = [[]]
    for word in lexer:
        if word in {"|", "&&", "||", ";", "&"}:
            commands.append([])
        elif commands[-1] or word not in {"sudo", "do", "done"}:
            commands[-1] += [] if word.startswith(">") else [word]
    return [words for words in commands if words]


def unknown_options(programs, words):
    """What a command of ours holds that the program's --help does not list."""
    command, *words = words
    if command == "optrace" and words and words[0][0] != "-":
        command = f"optrace {words.pop(0)}"
        if command not in COMMANDS:
            return [command]
    options = options_in_help(help_of(programs, command))
    has_value = {"--help": False} | {n: o.has_value for o in options for n in o[:2]}
    unknown = []
    while words and (word := words.pop(0)) != "--":
        if not re.match("-.", word):
            if command in {"operf", "ocount", "optrace record"}:
                break  # the rest is the profiled command's
            continue
        if word.startswith("--"):
            name, is_joined, _ = word.partition("=")
        else:
            name, is_joined = word[:2], word[2:]
            if is_joined and not has_value.get(name):
                words.insert(0, f"-{word[2:]}")
        if name not in has_value:
            unknown.append(name)
        elif has_value[name] and not is_joined:
            del words[:1]
    return unknown
