import pytest

from cli.files.id_file import read_ids
from cli.files.source import BadFile


@pytest.mark.parametrize(
    "text",
    [
        "ada\r\n\r\n ben \n",
        '"ada",\n"ben",\n',
        "ada\rben",
        "\nID\nada\nben",
        "sep=;\nid\nada\nben",
        "Name,User ID,chat_id\nAda,ada,1\n,,\nBen,ben,2\n",
        "Choir, 2027\n\nname;id\nAda;ada\nname;id\nBen;ben\n",
        "id\temail\nada\tada@example.com\nben\t\n",
    ],
)
def test_a_list_and_a_table_give_the_same_ids(text):
    assert read_ids(text) == ["ada", "ben"]


def test_ids_that_look_like_headings_or_rows_stay_ids():
    assert read_ids('email|1\nauth0|2\nbot\n"Lovelace, Ada"\nchat:-5:7') == [
        "email|1",
        "auth0|2",
        "bot",
        "Lovelace, Ada",
        "chat:-5:7",
    ]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("ada,1001\nben,1002", "line 1: has several values"),
        ("ada\nben;cy", "line 2: has several values"),
        ("name,chat_id\nAda,1001", "line 1: has several values"),
        ("chat_id\n1001", "line 1: must have exactly one heading id"),
        ("id,user_id\n1,ada", "line 1: must have exactly one heading id"),
        ("Choir\nid\nada", "line 2: could be an id or a heading"),
        ("name,id\nAda,", "line 2: has no id"),
        ("id,name\nada,Ada\nTotal: 1", "line 3: has one cell"),
        ("1.23457E+11", "line 1: "),
    ],
)
def test_a_file_that_is_unclear_is_refused_with_its_line(text, problem):
    with pytest.raises(BadFile) as bad:
        read_ids(text)

    assert bad.value.problems[0].startswith(problem)
