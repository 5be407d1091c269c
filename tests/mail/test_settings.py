import pytest

from config import Settings, SettingsError, load
from config.mail import Author


@pytest.fixture
def settings_with(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def settings_with(name, value):
        monkeypatch.setenv(f"TELLWELL_{name}", value)
        return load(Settings)

    return settings_with


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("smtp://mail.example", ("mail.example", 587, False, None, "", False)),
        ("SMTPS://a%40b:s3cret%2F+@Mail.example/", ("mail.example", 465, True, "a@b", "s3cret/+", False)),
        ("smtp://a@b:s3cret@localhost:25", ("localhost", 25, False, "a@b", "s3cret", True)),
        ("smtp://[::1]:25", ("::1", 25, False, None, "", True)),
        ("smtp://127.0.0.1.example", ("127.0.0.1.example", 587, False, None, "", False)),
    ],
)
def test_the_url_names_a_server_and_its_password_is_never_shown(settings_with, url, expected):
    settings = settings_with("SMTP_URL", url)
    server = settings.smtp_server()

    assert (server.host, server.port, server.implicit_tls, server.user, server.password, server.is_loopback) == expected
    assert "s3cret" not in f"{settings!r} {server!r}"


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("club@localhost", Author("", "club@localhost")),
        ("Chess, Tea & Co. <club@example.org>", Author("Chess, Tea & Co.", "club@example.org")),
        (r'"The \"Club\"" <club@example.org>', Author('The "Club"', "club@example.org")),
        ("Клуб <club@пример.example>", Author("Клуб", "club@xn--e1afmkfd.example")),
    ],
)
def test_the_author_is_an_address_with_or_without_a_name(settings_with, value, expected):
    assert settings_with("EMAIL_FROM", value).email_author() == expected


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SMTP_URL", "s3cret.example:25"),
        ("SMTP_URL", "https://a:s3cret@mail.example:443"),
        ("SMTP_URL", "smtp://a:s3cret/x@mail.example"),
        ("SMTP_URL", "smtp://a:123#s3cret@mail.example"),
        ("SMTP_URL", "smtp://s3cret@mail.example"),
        ("SMTP_URL", "smtp://a:s3cret@mail.example:0"),
        ("SMTP_URL", "smtp://a:s3cret@mail.example?tls=off"),
        ("EMAIL_FROM", "s3cret"),
        ("EMAIL_FROM", "s3cret@example.org, b@example.org"),
        ("EMAIL_FROM", "s3cret\nBcc: e <a@example.org>"),
        ("EMAIL_FROM", "s3cretя@example.org"),
        ("EMAIL_RATE_PER_SECOND", "0"),
    ],
)
def test_a_badly_shaped_setting_is_named_and_its_value_is_not(settings_with, name, value):
    with pytest.raises(SettingsError, match=name) as error:
        settings_with(name, value)

    assert "s3cret" not in str(error.value)


def test_a_sender_needs_an_author(sender_to, mail):
    with pytest.raises(SettingsError, match="TELLWELL_EMAIL_FROM is not set"):
        sender_to(mail.url, email_from=None)
