"""The reference pages are what the declarations give, and everything in them is explained."""

import click
import pytest
import reference

from kilnsim.cli import application, topics


@pytest.mark.parametrize("name", reference.PAGES)
def test_the_page_is_current(name):
    text = reference.page(name)
    is_current = (reference.FOLDER / name).read_text(encoding="utf-8") == text
    assert is_current, f"docs/reference/{name} is out of date: run `python tools/reference.py`"
    assert str(reference.ROOT) not in text


def test_every_command_argument_option_and_key_has_a_sentence_of_help():
    helps = {name: key.help for name, key in topics.all_keys().items()}
    for name, command in reference.every_command("kilnsim", application()):
        helps[name] = command.help
        helps |= {f"{name} {shown}": text for shown, text in command.arguments}
        helps |= {
            f"{name} {each.opts[0]}": each.help for each in command.params if isinstance(each, click.Option)
        }
    assert [name for name, text in helps.items() if not (text or "").strip().endswith(".")] == []
