"""The bot, its messages and the inbox page in a person's language and time."""

import pytest

from bot.command_list import command_lists
from db import calls, catalog
from domain.kind_file import read_kinds
from tests.harness import ADA

NEW_CHAT = 555


def link(service, recipient, chat_id, language_code):
    token = calls.make_link(service.conn, recipient, {})["url"].rpartition("=")[2]
    service.type(chat_id, f"/start {token}", language_code=language_code)
    return service.recipient(recipient)["locale"]


def test_only_someone_without_a_locale_takes_telegrams_on_linking(service):
    service.put("chose-english", locale="en")
    service.put("was-reset", locale="es")
    service.put("was-reset", locale=None)
    service.type(NEW_CHAT, "/start", language_code="ru")
    codes = {"new": "pt-br", "chose-english": "de", "was-reset": "de-XY", "odd": "zz", "french": "fr"}

    locales = [link(service, name, chat, code) for chat, (name, code) in enumerate(codes.items(), NEW_CHAT)]

    assert locales == ["pt-BR", "en", "de", "en", "fr"]
    assert [text.split()[0] for text in service.texts(NEW_CHAT)] == ["Этот", "Conectado."]
    assert link(service, "new", NEW_CHAT, "ru") == "pt-BR"


def test_a_language_chosen_in_the_bot_reaches_the_menu_the_messages_and_the_page(service, telegram, api):
    service.type(ADA, "/settings")
    service.press(ADA, "🌐 Language", "Deutsch", "Arten", "✅ Vorschläge", "« Zurück")
    assert "Abbestellt: Vorschläge" in service.texts(ADA)[0]
    assert (telegram.toasts[1], service.recipient("ada")["locale"]) == ("Gespeichert", "de")

    service.type(ADA, "/language русский")
    service.publish(title="Pottery", action={"url": "https://example.org/a"})
    service.run_paced()
    assert service.texts(ADA)[-1] == "✉️ Вас приглашают\nPottery"

    service.type(ADA, "/inbox")
    page = api.get(telegram.messages(ADA)[-1].buttons[0][0]["url"].removeprefix("http://127.0.0.1:8080")).text
    assert [each for each in ('lang="ru"', "Ваши уведомления", ">Ответить<", "14 июл.") if each not in page] == []
    assert "abgelaufen" in api.get("/inbox/old", headers={"Accept-Language": "de-AT,de;q=0.9"}).text


@pytest.mark.settings(languages="en")
def test_a_deployment_can_keep_english(service, telegram):
    service.put("ada", locale="de")
    service.publish(title="Pottery")
    service.run_due()
    service.type(ADA, "/settings", language_code="de")

    assert [text.splitlines()[0] for text in service.texts(ADA)] == ["✉️ You are invited", "Your notifications"]
    assert "Language" not in str(telegram.messages(ADA)[-1].buttons)
    assert link(service, "new", NEW_CHAT, "de") == "en"


def test_each_language_has_its_list_of_commands():
    def helps(among):
        return {each.language_code: each.commands[-1].description for each in command_lists(among)}

    assert (helps(None)[None], helps(None)["de"]) == ("What this bot does", "Was dieser Bot macht")
    assert helps(["en"]) == dict.fromkeys(helps(None), "What this bot does")


def test_a_typed_timezone_is_answered_with_the_local_time(service):
    for typed, lines in {
        "GMT+3": "Timezone: UTC+03:00\nYour time: 15:00 (UTC+03:00)",
        "utc−3:30": "Timezone: UTC-03:30\nYour time: 08:30 (UTC-03:30)",
        "Lissabon": "Timezone: Europe/Lisbon\nYour time: 13:00 (UTC+01:00)",
        "+15": "nothing has changed",
    }.items():
        service.type(ADA, f"/timezone {typed}")
        assert lines in service.texts(ADA)[-1]

    assert service.recipient("ada")["timezone"] == "Europe/Lisbon"
    stored = [calls.put_recipient(service.conn, "ben", {"timezone": each}) for each in ("Etc/GMT+3", "UTC+03:00")]
    assert [each["timezone"] for each in stored] == ["Etc/GMT+3", "Etc/GMT-3"]


def test_a_deployments_own_label_reaches_the_menu(service):
    own = read_kinds('[shipped.translations.de]\nlabel = "Versand"', base={})
    catalog.sync(service.conn, own.values(), drop_others=False)
    service.put("ada", locale="de-AT", muted=["shipped"])
    service.type(ADA, "/settings")

    assert "Abbestellt: Versand" in service.texts(ADA)[0]


def test_hours_and_digests_work_at_an_offset_that_iana_has_no_name_for(service):
    service.put("ada", timezone="UTC-03:30", availability=[{"from": "09:00", "to": "21:00"}], digest_at="18:00")
    waiting = service.publish(), service.publish("discovery")
    service.run_due()

    due = [service.status(each)["next_attempt_at"] for each in waiting]
    assert due == ["2027-07-14T12:30:00Z", "2027-07-14T21:30:00Z"]
