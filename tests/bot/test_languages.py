"""The bot, its messages and the inbox page in a person's language and time."""

from contextlib import suppress
from zoneinfo import available_timezones

import pytest

from bot.incoming.command_list import command_lists
from db.core import calls, catalog
from domain.content.kind_file import read_kinds
from tests.harness import ADA, BEN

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


@pytest.mark.settings(public_url="https://tell.example.org")
def test_a_language_chosen_in_the_bot_reaches_the_menu_the_messages_and_the_page(service, telegram, api):
    service.publish("discovery", "ben")
    service.run_due()
    service.type(ADA, "/settings")
    service.press(ADA, "🌐 Language", "Deutsch", "Arten", "✅ Vorschläge", "« Zurück")
    assert "Abbestellt: Vorschläge" in service.texts(ADA)[0]
    assert (telegram.toasts[1], service.recipient("ada")["locale"]) == ("Gespeichert", "de")

    service.type(ADA, "/language русский")
    service.publish(title="Pottery", action={"url": "https://example.org/a"})
    service.run_paced()
    assert service.texts(ADA)[-1] == "✉️ Вас приглашают\nPottery"

    service.worker.render_inbox()
    service.type(ADA, "/inbox")
    page = api.get(telegram.messages(ADA)[-1].buttons[0][0]["url"]).text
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


def test_an_offset_that_only_a_place_with_summer_time_has_is_asked_about(service):
    service.type(ADA, "/timezone -3:30")
    assert service.recipient("ada")["timezone"] == "UTC"

    service.press(ADA, "America/St. John’s")

    assert service.recipient("ada")["timezone"] == "America/St_Johns"


def test_every_timezone_that_can_be_stored_is_one_that_zoneinfo_knows(service):
    typed = [f"UTC{sign}{hour:02}:{minute}" for sign in "+-" for hour in range(15) for minute in ("00", "30", "45")]
    stored = {}
    for each in typed:
        with suppress(calls.Refusal):
            stored[each] = service.put("ada", timezone=each)["timezone"]

    assert set(stored.values()) <= available_timezones()
    assert (len(stored), stored["UTC-03:30"]) == (40, "America/St_Johns")


def test_a_country_is_answered_with_its_main_zones(service):
    service.type(ADA, "/timezone USA")
    service.press(ADA, "America/Chicago")
    service.type(BEN, "/timezone Russia")
    service.press(BEN, "Asia/Omsk")

    assert [service.recipient(name)["timezone"] for name in ("ada", "ben")] == ["America/Chicago", "Asia/Omsk"]


@pytest.mark.parametrize("chat", [ADA, NEW_CHAT])
@pytest.mark.parametrize("prompt", ["/timezone", "/timezone Atlantis", "/timezone USA", "/settings"])
def test_a_bare_city_answers_the_question_for_a_timezone_once(service, chat, prompt):
    service.type(chat, prompt)
    if prompt == "/settings":
        service.press(chat, "Timezone")
    service.type(chat, "Lisbon")
    service.type(chat, "Tokyo")

    assert service.recipient("ada" if chat == ADA else f"chat:{chat}")["timezone"] == "Europe/Lisbon"
    assert "/help" in service.texts(chat)[-1]


def test_a_city_long_after_the_question_is_no_answer(service, clock):
    service.type(ADA, "/timezone")
    clock.advance(hours=2)
    service.type(ADA, "Lisbon")

    assert service.recipient("ada")["timezone"] == "UTC"
