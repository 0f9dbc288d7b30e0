import re

import pytest
import typer.main
from typer.testing import CliRunner

from shapecrawl.app import build_app

APP = build_app()


def walk(command, path=()):
    yield path, command
    for name, child in getattr(command, "commands", {}).items():
        yield from walk(child, (*path, name))


COMMANDS = {" ".join(path): command for path, command in walk(typer.main.get_command(APP))}


def help_of(name, columns):
    # The runner would otherwise force a width of 80.
    result = CliRunner().invoke(APP, [*name.split(), "--help"], terminal_width=columns - 2)
    assert result.exit_code == 0, result.output
    return result.output


def letters(text):
    return "".join(text.split())


@pytest.mark.parametrize("columns", [80, 120])
def test_every_help_fits_and_shows_each_option_and_sentence_whole(columns):
    assert {"", "crawl", "host slow", "dead-letters replay"} <= COMMANDS.keys()
    for name, command in COMMANDS.items():
        text = help_of(name, columns)
        assert max(map(len, text.splitlines())) <= columns, name
        assert not re.search(r"<(bool|str|int|float|path|list)|\[\[|[{}]", text), name
        assert not re.search(r"Default: (\.|\w+\. Default)", " ".join(text.split())), name
        for param in command.params:
            assert letters(param.help or "") in letters(text), (name, param.name)
            if param.param_type_name == "option":
                assert all(flag in text for flag in (*param.opts, *param.secondary_opts)), name
        for child in getattr(command, "commands", {}).values():
            assert letters(child.help.partition("\n\n")[0]) in letters(text), child.name


def test_a_flag_takes_no_value_and_choices_stay_on_one_line():
    text = help_of("crawl", 80)
    assert re.search(r"^  --follow +Stay after the pass", text, re.M)
    assert "  --policy freshness|uniform|proportional\n" in text
    assert re.findall(r"^(\S.*):$", text, re.M) == [
        "Arguments",
        "Options",
        "The crawl's settings",
        "Revisits",
    ]


def test_bounds_and_defaults_are_sentences():
    text = " ".join(help_of("search", 120).split())
    assert "Default: 10, or all that reach --min-score. At least 1." in text
    assert "for text and sketches. Default: auto." in text
    assert "copies. Default: --fold." in text


def test_help_follows_the_terminals_width(shell):
    for columns in (80, 120):
        text = shell("crawl", "--help", env={"COLUMNS": str(columns)}).stdout
        assert columns - 10 < max(map(len, text.splitlines())) <= columns


def test_a_refused_choice_is_named_in_plain_words(shell):
    refused = shell("crawl", "--scope", "planet", status=2)
    assert "'--scope': 'planet' is not one of 'host'" in refused.stderr
