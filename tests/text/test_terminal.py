import random
import re

import pytest

from cli.send.content import as_code_block
from domain.text.formatted import Entity, Text, cleaned
from domain.text.markdown import from_markdown
from domain.text.terminal import printed


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        pytest.param("\x1b[32mok\x1b[0m \x1b[38:2::1:2:3ma\x1b[m\x1b[K\x1b(B\n", "ok a\n", id="colours"),
        pytest.param("\x1b]0;title\x07a \x1b]8;;http://a.b\x1b\\b\x1b]8;;\x1b\\", "a b", id="title and link"),
        pytest.param("\x1b]0;never ended\nkept\x1b[", "\nkept", id="cut off"),
        pytest.param("\x1b[?25l\x1b=\x1bP1$r\x1b\\a\x07\x9b1m\x1b[?25h", "a", id="modes"),
        pytest.param("a\r\nb\r\r\nc\r", "a\nb\nc", id="line ends"),
        pytest.param(" 10%\r 50%\r100%\ndone", "100%\ndone", id="progress"),
        pytest.param("downloading\r\x1b[Kok\nwaiting\x1b[2K\x1b[1Gok\nlong\r    \rok", "ok\nok\nok", id="erased"),
        pytest.param("gone\x1b[1K\rok\nkept\r\x1b[1K", "ok\nkept", id="erasing leftwards spares what follows"),
        pytest.param("[....] Starting\r[ ok ]\n", "[ ok ] Starting\n", id="partly overwritten"),
        pytest.param("N\bNA\bA _\bx |\b/\b-\b \b", "NA x", id="backspaces"),
        pytest.param("a 1%\nb 1%\n\x1b[2Aa 99%\nb 99%\nend", "a 99%\nb 99%\nend", id="several bars"),
        pytest.param("a\nb\nc\x1b[1F\x1b[Jd", "a\nd", id="redrawn"),
        pytest.param("a\x1b[2Cb\x1b[8Gc", "a b c", id="columns keep words apart"),
        pytest.param("a\x1b[H\x1b[2Jb\fc", "a\nb\nc", id="clearing the screen loses nothing"),
        pytest.param("a\x00b\t[0m é🚀  \n", "a\ufffdb\t[0m é🚀  \n", id="text"),
    ],
)
def test_output_is_what_a_terminal_would_have_left(output, expected):
    assert printed(output) == expected


def test_no_control_character_survives_and_the_text_cannot_balloon():
    chance = random.Random(9)
    fragments = [*"\x1b[];019?mKJABCDGH\r\b\n\x07\x00\x9b\\a ", "\x1b[", "\x1b[9999C"]
    for _ in range(2000):
        assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", printed("".join(chance.choices(fragments, k=20))))
    assert len(printed(output := "\x1b[9999Ca" * 5000)) < 2 * len(output)


def test_any_text_is_unchanged_by_its_code_block():
    chance = random.Random(9)
    for _ in range(500):
        text = "a" + "".join(chance.choices([*"`\n\t *>-\\<", "```", "~~~", "\n```\n", "1.", "&amp;"], k=12)) + "z"

        assert from_markdown(as_code_block(text)) == cleaned(Text(text, (Entity("pre", 0, len(text)),)))
