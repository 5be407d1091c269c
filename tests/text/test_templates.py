from datetime import UTC, datetime

import pytest
from hypothesis import given

from domain.text.formatted import Text, cleaned
from domain.text.markdown import from_markdown
from domain.text.templates import TemplateError, Templates
from tests.text.support import URL, formatting, markdown_sources, render, repeatable, strings

SAME = "{% macro same(x) %}{{ x }}{% endmacro %}"
ROUTES = {
    "{{ data.v }}": str,
    "{{ '' ~ data.v ~ '' }}": str,
    "{{ '%s' | format(data.v) }}": str,
    "{{ [same(''), data.v] | join }}": str,
    "{{ same(same(data.v)) }}": str,
    "{{ same('') + data.v }}": str,
    "{{ same(data.v) | reverse | reverse }}": str,
    "{{ same(data.v) | replace('amp', 'x') }}": lambda v: v.replace("amp", "x"),
    "{{ same(data.v) | upper }}": str.upper,
    "{{ same(data.v)[:3] }}": lambda v: v[:3],
    "{% set x %}{{ data.v }}{% endset %}{{ x | truncate(999) }}": str,
    "{% set x | list | join %}{{ data.v }}{% endset %}{{ x }}": str,
    "{% filter default(data.v, true) %}{% endfilter %}": str,
    "<{{ data.v }}>&{{ data.v }};": lambda v: f"<{v}>&{v};",
}
ROUTED = Templates({f"t{n}.j2": f"{SAME}({route})" for n, route in enumerate(ROUTES)})


@repeatable
@given(strings() | strings(["b", "lt", "/", "#60"], max_size=2))
def test_a_value_stays_literal_on_every_route(value):
    for number, (route, expected) in enumerate(ROUTES.items()):
        text = ROUTED.render(f"t{number}", {"data": {"v": value}}, timezone="UTC", locale="en")

        assert text == cleaned(Text(f"({expected(value)})")), route


def test_tags_become_entities():
    text = render(
        '<b>a</b> <i>b</i> <code>c</code> <a href="{{ data.url }}&copy=1">d</a> &lt;e&gt; 1 < 2\n'
        '<pre language="sql">f</pre>',
        url=URL + '?q="><b>',
    )

    assert text.text == "a b c d <e> 1 < 2\nf"
    assert formatting(text) == [
        ("bold", "a"),
        ("italic", "b"),
        ("code", "c"),
        ("text_link", "d", URL + '?q="><b>&copy=1'),
        ("pre", "f", "sql"),
    ]


def test_a_macro_keeps_its_formatting_through_a_change_of_case():
    text = render("{% macro m(x) %}<b>{{ x }}</b>{% endmacro %}{{ m(data.v) | upper }}", v="a&b")

    assert formatting(text) == [("bold", "A&B")]


MARKDOWN = Templates({"t.j2": "{{ data.v | markdown }}"})


@repeatable
@given(markdown_sources)
def test_the_markdown_filter_gives_what_the_converter_gives(source):
    text = MARKDOWN.render("t", {"data": {"v": source}}, timezone="UTC", locale="en")

    assert text == from_markdown(source)


def test_a_key_wins_over_a_method_of_the_same_name():
    assert render("{{ data.items[0] }} {{ data.keys }}", items=["a"], keys="b").text == "a b"
    assert render("{{ 'yes' if data.items else 'no' }} {{ data.keys() | join }}", a=1).text == "no a"


def test_a_missing_value_can_be_tested_at_any_depth():
    assert render("{% if data.a.b %}x{% else %}{{ data.c | default('none') }}{% endif %}").text == "none"


@pytest.mark.parametrize(
    "expression",
    ["data.title", "data.title | upper", "data.title | when", "data.title | markdown", "'a' ~ data.title"],
)
@pytest.mark.parametrize("data", [{}, {"title": None}], ids=["absent", "null"])
def test_printing_a_missing_value_names_it(expression, data):
    with pytest.raises(TemplateError, match=r"t\.j2, line 2: 'title' has no value"):
        render("first\n{{ " + expression + " }}", **data)


@pytest.mark.parametrize(
    "expression",
    ["data[data.v]", "data.v | when", "data.v + 1", "data.v.index(data.v * 2)", "[1] | map(data.v) | list"],
)
def test_an_error_never_quotes_a_value(expression):
    with pytest.raises(TemplateError, match=r"t\.j2, line 1") as caught:
        render("{{ " + expression + " }}", v="confidential")

    assert "confidential" not in str(caught.value)
    assert caught.value.__context__ is None


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("{% if %}", "Expected an expression"),
        ("{% if data.rare %}{{ data.a | shout }}{% endif %}", "unknown filter 'shout'"),
        ("{{ data.a | map('shout') }}", "unknown filter 'shout'"),
        ("{{ data.a | safe }}", "unknown filter 'safe'"),
        ("{% if data.a is loud %}{% endif %}", "unknown test 'loud'"),
        ("{{ now }}", "unknown variable or function 'now'"),
        ("{{ items }}", "unknown variable or function 'items'"),
        ("{{ shout(data) }}", "unknown variable or function 'shout'"),
        ("{% include '_gone.j2' %}", "there is no template '_gone.j2'"),
        ("{% include data.file %}", "another template must be named in quotes"),
        ("{% from '_part.j2' import gone %}", "_part.j2 does not define 'gone'"),
        ("{% autoescape false %}{% endautoescape %}", "autoescape cannot be changed"),
        ("a<br>b", "unknown or malformed tag <br>"),
        ("<a href={{ data.url }}>a</a>", "unknown or malformed tag <a>"),
        ("<b>{{ data.a }}", "<b> is never closed"),
    ],
)
def test_a_mistake_is_found_at_start_with_its_line(mistake, message):
    with pytest.raises(TemplateError, match=rf"t\.j2, line 2: {message}"):
        Templates({"t.j2": f"first\n{mistake}", "_part.j2": ""})


@pytest.mark.parametrize("file", ["t.xx.j2", "t.pt_B!.j2", "t.old.copy.j2", "t.txt", "t.PT-br.j2"])
def test_a_bad_or_repeated_locale_in_a_file_name_is_refused(file):
    with pytest.raises(TemplateError, match=file):
        Templates({"t.pt_BR.j2": "", file: ""})


def test_a_shared_part_sees_the_names_of_its_user_and_the_readers_timezone():
    templates = Templates(
        {
            "t.j2": "{% import '_m.j2' as m %}{% for row in data.rows %}{% include '_row.j2' %}{% endfor %}",
            "_row.j2": "{{ m.at(row) }}",
            "_m.j2": "{% macro at(x) %}{{ x | when }}{% endmacro %}",
        }
    )

    text = templates.render("t", {"data": {"rows": ["2027-01-01T00:00Z"]}}, timezone="Asia/Tokyo", locale="en")

    assert text.text.endswith("09:00 (+09:00)")


@pytest.mark.parametrize(
    ("locale", "expected"),
    [
        ("pt-BR", "br"),
        ("PT_br", "br"),
        ("pt-PT", "pt"),
        ("pt", "pt"),
        ("de", "any"),
        ("../x", "any"),
        ("", "any"),
    ],
)
def test_the_closest_version_by_locale_is_used(locale, expected):
    templates = Templates({"t.j2": "any", "t.pt.j2": "pt", "t.pt_BR.j2": "br"})

    assert templates.render("t", {}, timezone="UTC", locale=locale).text == expected


def test_a_template_needs_its_version_without_a_locale():
    templates = Templates({"a.j2": "", "b.pt.j2": ""})

    assert templates.has("a")
    assert not templates.has("b")
    with pytest.raises(TemplateError, match=r"no template b\.j2"):
        templates.render("b", {}, timezone="UTC", locale="pt")


@pytest.mark.parametrize(
    ("value", "timezone", "locale", "expected"),
    [
        ("2027-11-08T17:00Z", "Europe/Lisbon", "en", ["Mon, Nov 8, 2027", "17:00 (+00:00)"]),
        ("2027-07-08T17:00Z", "Europe/Lisbon", "en", ["18:00 (+01:00)"]),
        (datetime(2027, 1, 1, tzinfo=UTC), "America/St_Johns", "en", ["Dec 31, 2026", "20:30 (-03:30)"]),
        ("2027-11-08T17:00Z", "UTC", "en-US", ["5:00", "PM"]),
        ("2027-11-08T17:00Z", "America/Sao_Paulo", "pt-br", ["8 de nov. de 2027", "14:00 (-03:00)"]),
        ("2027-11-08T17:00Z", "Nowhere/Known", "xx-YY", ["Nov 8, 2027", "17:00 (+00:00)"]),
        ("2027-11-08", "Pacific/Honolulu", "en", ["Mon, Nov 8, 2027"]),
    ],
)
def test_a_time_is_shown_for_its_reader_with_the_offset_of_that_instant(value, timezone, locale, expected):
    shown = render("{{ data.at | when }}", at=value, timezone=timezone, locale=locale).text

    assert [piece for piece in expected if piece not in shown] == []


@pytest.mark.parametrize("value", ["2027-11-08T17:00", "tomorrow", 5, "9999-12-31T23:59-12:00"])
def test_a_time_that_names_no_instant_is_an_error(value):
    with pytest.raises(TemplateError, match="a time with an offset"):
        render("{{ data.at | when }}", at=value)
