import random
import re

import pytest

from domain.text.markdown import from_markdown
from tests.text.support import URL, formatting

AS_TYPED = r"""
    https://example.org/find?q=a*b*c
    example.org/find?q=a*b*c&copy;d
    www.example.org?q=*a*&ids[]=_1_
    localhost:3000/__debug__/~~a~~/b
    s3://bucket/_a_/(*b*)/c
    https://ja.example.org/wiki/東京_(都)?q=*東*京
    mailto:a@example.org?subject=*a*b
    a*b*c@example.org and _kim_@example.org
    git@example.org:kim/__a__/b.git
    C:\Users\kim\.config\_cache
    C:\Program Files (x86)\My App\_data\*.txt
    \\server\share\_a_\#1 and \\?\C:\.x and \\wsl$\_a
    .\_build\.x and ..\.. and %APPDATA%\_a and ~\.ssh
    src\__init__.py and Users\kim\.config and \Users\kim\_a
    src/__init__.py and __init__.py and __pycache__/a.pyc
    src/**/*.py, lib/**, docs/**, ~/_a_/b and /var/log/*.log.*
    **/*.py and **/*.js
    a*b*c.png
    <img src="a*b*c.png" alt='_a_ \* &amp;'>
    a <!-- *b* --> <code>*c* &lt;</code> <?php *d* ?>
"""


@pytest.mark.parametrize(
    "source",
    [*map(str.strip, AS_TYPED.strip().splitlines()), "C:\\dir\\\nnext", "<div>\n  *a* &amp;\n# b\n</div>"],
)
def test_addresses_paths_and_html_arrive_as_typed(source):
    text = from_markdown(source)

    assert (text.text, text.entities) == (source, ())


@pytest.mark.parametrize(
    ("source", "expected", "styled"),
    [
        (r"\*a\* snake\_case 1\. \\ \[b\] example\.org", r"*a* snake_case 1. \ [b] example.org", []),
        (r"src/\_\_init\_\_.py https://a.b/c\_d\*", "src/__init__.py https://a.b/c_d*", []),
        (r"[a](C:\b\_c) [d](\\e\f)", r"a (C:\b\_c) d (\\e\f)", []),
        ("**yes**/**no**, and/**or**, **10**/20", "yes/no, and/or, 10/20", ["yes", "no", "or", "10"]),
        ("*yes*/*no* ~~old~~/new **Done**.next", "yes/no old/new Done.next", ["yes", "no", "old", "Done"]),
        ("**/start** **src/a.py**:12 **a/b**'s", "/start src/a.py:12 a/b's", ["/start", "src/a.py", "a/b"]),
        ("**all of build/* goes**", "all of build/* goes", ["all of build/* goes"]),
        ("_see a/__init__ now_", "see a/__init__ now", ["see a/__init__ now"]),
        (r"**C:\dir\** <b>*a*</b>", r"C:\dir\ <b>a</b>", ["C:\\dir\\", "a"]),
        (f"[C:\\a\\_b]({URL}) {URL}`c`", f"C:\\a\\_b {URL}c", ["C:\\a\\_b", "c"]),
        ("<details>\n\n**a**\n\n</details>", "<details>\n\na\n\n</details>", ["a"]),
    ],
)
def test_markup_beside_them_still_works(source, expected, styled):
    text = from_markdown(source)

    assert (text.text, [found[1] for found in formatting(text)]) == (expected, styled)


def any_address(chance):
    def joined(separator, names):
        return separator.join([*chance.choices(names, k=chance.randint(1, 3)), "end"])

    names = ["a", "_a_", "__init__", "_b", ".c", "*", "*.d", "e*f*g", "~h", "(i)", "é", "j-", "#k", "&amp"]
    return chance.choice(
        [
            chance.choice(["https://a.b/", "ftp://a/", "www.a.b/", "a.example:81/", "10.0.0.1/"])
            + joined(chance.choice("/&?="), [*names, "**l**", "~~m~~", "[n]", "&copy;"]),
            chance.choice(["C:\\", "\\\\host\\", ".\\", "%TEMP%\\", "D:\\My Files\\"]) + joined("\\", names),
            chance.choice(["/", "./", "~/", "src/", "../"]) + joined("/", [*names, "**"]),
            "a" + joined(chance.choice(".+-"), ["b", "_c_", "__d__", "e*f*g"]) + "@example.org",
        ]
    )


def test_any_address_arrives_whole_in_any_surroundings_and_inside_any_emphasis():
    chance = random.Random(9)
    marks = {"": None, "*": "italic", "_": "italic", "**": "bold", "__": "bold", "~~": "strikethrough"}
    for _ in range(1500):
        mark = chance.choice(list(marks))
        inside = chance.choice(["{0}", "see {0}", "{0} now", "{0} or {1}"]).format(*map(any_address, [chance] * 2))
        spaced = ["{}", "a {} b", "({}).", "{}, b", '"{}"', "「{}」", "a\n{}\nb"]
        around = chance.choice([*spaced, *(["詳細は{}です"] if "*" in mark else [])])
        block = chance.choice(["", "1. "])
        source = block + around.format(mark + inside + mark)
        if re.search("^(1. )?~~~", source, re.MULTILINE):
            continue  # Struck through, "~/a" starts a line as a fence does.
        text = from_markdown(source)

        assert text.text == block + around.format(inside), source
        assert formatting(text) == ([(marks[mark], inside)] if mark else []), source
