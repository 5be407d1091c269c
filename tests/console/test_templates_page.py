import pytest

from actors.render.catalog import load_catalog
from db.core import catalog

BUILT_IN = load_catalog(None)


@pytest.fixture
def console(console):
    console.configure(templates=BUILT_IN.templates)
    console.sign_in("vic", "viewer")
    return console


def test_every_kind_has_a_sample_that_renders_in_every_form_and_language(console, conn):
    tab = console.open("templates")
    for kind in BUILT_IN.kinds:
        for form in tab.set("Kind", kind).widget("Show").options:
            assert tab.set("Show", form).widget("Kind").value == kind
            assert tab.html.count('class="phone"') == len(BUILT_IN.templates.languages), (kind, form, tab.text)
            assert "notice" not in tab.html, (kind, form, tab.text)
    assert conn.execute("SELECT FROM tellwell.events").rowcount == 0


def test_a_viewer_changes_the_sample_and_it_stays_text(console):
    tab = console.open("templates", kind="reminder").set("`title`", "<img src=x>")

    assert "Erinnerung <img src=x>" in tab.text
    assert "<img" not in tab.html
    assert "data.starts_at: must be" in tab.set("`starts_at`", "soon").text


def test_a_templates_error_is_shown_for_the_language_that_has_it(console, conn, tmp_path):
    (tmp_path / "kinds.toml").write_text('[shipped]\nlabel = "Shipping"\ndata = { order = "text" }')
    (tmp_path / "shipped.j2").write_text("Order {{ data.order }}")
    (tmp_path / "shipped.fr.j2").write_text("Commande {{ data.parcel.weight }}")
    own = load_catalog(tmp_path)
    catalog.sync(conn, own.kinds.values(), drop_others=True)
    console.configure(templates=own.templates)

    tab = console.open("templates", kind="shipped")

    assert "English Order Sample order" in tab.text
    assert "French The template cannot make this message" in tab.text
    assert "shipped.fr.j2, line 1" in tab.text
    assert "French Commande 3" in tab.set("`parcel`", '{"weight": 3}').text
