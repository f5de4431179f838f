"""The man pages agree with the programs, and the manual's links lead somewhere."""

import re

import pytest
from manual import COMMANDS, MAN_PAGES, PAGES, PROGRAMS, SOURCE
from manual import examples, help_of, man_page_of, options_in_help, plain, section

OPTION = r"(?<![\w-])--?[\w%?][\w-]*"
ONE_PAGES = [page for page in MAN_PAGES if page.suffix == ".1"]
LINKING = [*PAGES, SOURCE / "CONTRIBUTING.md"]


def name(path):
    return path.name


def test_each_program_has_a_man_page(programs):
    assert {path.name for path in programs.iterdir()} == set(PROGRAMS)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_man_page_has_each_option_of_the_help(command, programs):
    text = plain(man_page_of(command).read_text())
    listed = options_in_help(help_of(programs, command))
    assert listed or command == "optrace"
    names = {name for option in listed for name in option[:2] if name}
    assert names - set(re.findall(OPTION, text)) == set()


@pytest.mark.parametrize("page", ONE_PAGES, ids=name)
def test_the_program_has_each_option_of_the_man_page(page, programs, unprivileged):
    """A name that --help leaves out, such as an alias, must be taken with a value."""
    commands = [command for command in COMMANDS if man_page_of(command) == page]
    listed = [o for c in commands for o in options_in_help(help_of(programs, c))]
    names = {name for option in listed for name in option[:2]}
    tags = re.findall(r"^\.T[PQ]\n(-[-\w%?].*)", plain(page.read_text()), re.MULTILINE)
    assert tags

    def is_accepted(command, option):
        words = [*command.split(), option, "1", "--no-such-option"]
        return words[-1] in unprivileged.refused(*words)

    for tag in tags:
        for pair in re.findall(r"(?<![\w-])(-.), (--[\w-]+)", tag):
            assert pair in [option[:2] for option in listed], tag
        for option in set(re.findall(OPTION, tag)) - names:
            assert option.startswith("--"), tag
            assert any(is_accepted(command, option) for command in commands), tag


@pytest.mark.parametrize("command", COMMANDS)
def test_the_help_has_examples(command, programs, unprivileged):
    assert command in str(examples(command, programs))
    if command != "opcontrol":  # whose -h is OProfile's --shutdown
        done = unprivileged.run(*command.split(), "-h", status=None)
        assert done.stdout + done.stderr == help_of(programs, command)


@pytest.mark.parametrize("page", ONE_PAGES, ids=name)
def test_the_man_page_has_examples_and_an_exit_status(page):
    assert page.stem.replace("-", " ") in section(page, "EXAMPLES")
    assert section(page, "EXIT STATUS")


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def links(page):
    found = re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text())
    return [((page.parent / path).resolve() if path else page, at) for path, at in found]


@pytest.mark.parametrize("page", LINKING, ids=name)
def test_each_link_leads_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_each_page_and_program():
    readme = SOURCE / "README.md"
    assert set(LINKING) - {target for target, _ in links(readme)} == {readme}
    assert set(PROGRAMS) <= set(re.findall(r"`(\w+)`", readme.read_text()))
