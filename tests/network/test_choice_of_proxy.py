import pytest

from config import Settings, SettingsError, load

ONE, OTHER = "http://one.test:3128", "socks5://other.test:1080"


@pytest.fixture
def chosen(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def chosen(url="https://api.telegram.test", **variables):
        for name, value in (variables | {"TELLWELL_TELEGRAM_URL": url}).items():
            monkeypatch.setenv(name, value)
        return load(Settings).proxy()

    return chosen


@pytest.mark.parametrize(
    "variables",
    [
        {"TELLWELL_TELEGRAM_PROXY": ONE, "HTTPS_PROXY": OTHER, "NO_PROXY": "*"},
        {"HTTPS_PROXY": ONE, "HTTP_PROXY": OTHER, "ALL_PROXY": OTHER},
        {"https_proxy": ONE, "HTTPS_PROXY": OTHER},
        {"all_proxy": ONE, "HTTPS_PROXY": "", "HTTP_PROXY": OTHER},
        {"HTTPS_PROXY": "one.test:3128"},
        {"HTTPS_PROXY": ONE + "/", "NO_PROXY": "gram.test, api.telegram.test:8443,,10.0.0.0/8"},
    ],
)
def test_the_most_specific_variable_names_the_proxy(chosen, variables):
    assert str(chosen(**variables)) == ONE


def test_a_bot_api_without_tls_goes_by_http_proxy(chosen):
    assert str(chosen("http://bots.test", HTTP_PROXY=ONE, HTTPS_PROXY=OTHER)) == ONE


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2", "localhost", "bots.localhost", "[::1]", "0.0.0.0"])
def test_only_the_setting_sends_loopback_through_a_proxy(chosen, host):
    assert chosen(f"http://{host}:8081", HTTP_PROXY=ONE, ALL_PROXY="not even a URL") is None
    assert str(chosen(f"http://{host}:8081", TELLWELL_TELEGRAM_PROXY=ONE)) == ONE


@pytest.mark.parametrize(
    ("host", "listed"),
    [
        ("api.telegram.test", "*"),
        ("api.telegram.test", "a.test, Telegram.test"),
        ("api.telegram.test", ".telegram.test"),
        ("api.telegram.test", "*.telegram.test"),
        ("api.telegram.test", "api.telegram.test:443"),
        ("10.1.2.3", "10.0.0.0/8"),
        ("[fd00::1]", "fd00::1"),
    ],
)
def test_no_proxy_exempts_what_it_lists(chosen, host, listed):
    assert chosen(f"https://{host}", HTTPS_PROXY=ONE, no_proxy=listed) is None


@pytest.mark.parametrize("variable", ["TELLWELL_TELEGRAM_PROXY", "HTTPS_PROXY"])
@pytest.mark.parametrize("url", ["ftp://u:s3cret@host", "http://u:s3cret/x@host", "http://u:12/s3cret@host", "http://"])
def test_a_misshapen_proxy_is_named_without_its_password(chosen, variable, url):
    with pytest.raises(SettingsError, match=f"^{variable}: must look like") as refused:
        chosen(**{variable: url})

    assert "s3cret" not in str(refused.value)


def test_a_proxy_keeps_its_password_to_itself(chosen):
    proxy = chosen(TELLWELL_TELEGRAM_PROXY="socks5h://me:s3cret%2F@[::1]")

    assert (str(proxy), proxy.password) == ("socks5h://[::1]:1080", "s3cret/")
    assert "s3cret" not in repr(proxy) + repr(load(Settings))
