"""`tellwell doctor --live`, against the sandbox: it passes, leaves the chat clean and catches a changed answer."""

import asyncio
import json
import os
import pty
import signal
from contextlib import closing

import httpx
import pytest

from cli.doctor.live.assumptions import ASSUMPTIONS
from cli.doctor.live.chat import LiveChat
from cli.doctor.live.command import examine
from config import Settings
from sandbox import Sandbox, faults
from sandbox.methods import marks
from sandbox.state.flood import Limits
from tests.commands import Commands, _Forked

CHAT = 555000111
FAST = {"chat_rate_per_second": 1000}
NAMES = [each.name for each in ASSUMPTIONS]
USUAL = faults.Succeed()
REWORDED = faults.Error(400, "Bad Request: some new wording")


def changed(result):
    return faults.Raw(200, json.dumps({"ok": True, "result": result}))


def call(telegram, method, **params):
    return httpx.post(f"{telegram.url}/bot{telegram.token}/{method}", json={"chat_id": CHAT, **params}).json()


def standing(telegram):
    """Everything that the chat shows, with the person's messages and Telegram's notes."""
    return [(each.text, each.pinned) for each in telegram._bot.chats[CHAT].messages.values() if not each.deleted]


@pytest.fixture
def before(telegram):
    """The chat has a pin of the person's, and a message of the bot's."""
    telegram.type(CHAT, "Buy milk")
    call(telegram, "pinChatMessage", message_id=1)
    call(telegram, "sendMessage", text="Your order is paid")
    return standing(telegram)


@pytest.fixture
def tellwell(tmp_path, telegram):
    """A bot in the settings needs no database, so this one does not exist."""
    nowhere = f"postgresql:///none?host={tmp_path}"
    settings = {"database_url": nowhere, "bot_token": telegram.token, "telegram_url": telegram.url, **FAST}
    with closing(Commands(tmp_path, **settings)) as commands:
        yield commands


def try_only(telegram, *names, note=None, **settings):
    """The verdicts, and what is said to be left in the chat."""
    settings = Settings(_env_file=None, telegram_url=telegram.url, **FAST | settings)
    chat, verdicts = LiveChat(settings, telegram.token, CHAT, ["Ada", "Lovelace"]), []
    asyncio.run(examine(chat, [each for each in ASSUMPTIONS if each.name in names], note or verdicts.append))
    return verdicts, chat.leftovers()


def statuses(verdicts):
    return [each.status for each in verdicts]


def test_all_assumptions_hold_in_the_sandbox_and_the_chat_is_left_as_it_was(tellwell, telegram, before):
    earlier = len(telegram.requests)
    result = tellwell.run("doctor", "--live", CHAT, "--yes", "--json")

    report, requests = json.loads(result.stdout), telegram.requests[earlier:]
    assert [(each["name"], each["status"], each["detail"]) for each in report["assumptions"]] == [
        (name, "held", None) for name in NAMES
    ]
    assert (result.returncode, report["left_in_chat"], report["server"]) == (0, [], "another Bot API server")
    assert standing(telegram) == before
    assert {each.chat_id for each in requests if each.method != "getFile"} == {CHAT}
    assert not [
        each.method for each in requests if any(word in each.method for word in ("Updates", "Webhook", "unpin"))
    ]
    # What the question promises.
    sent = telegram.messages(CHAT, deleted=True)[1:]
    assert 15 <= len(sent) <= 22
    assert all(each.silent and ("Tellwell self-check" in each.text or each.album) for each in sent)


# For each assumption, the method that tries it, and the answers to its calls. The last one is the changed one.
CHANGES = [
    ("send", "sendMessage", [changed({})]),
    ("entities", "sendMessage", [REWORDED]),
    ("markdown", "sendMessage", [faults.Error(400, "Bad Request: can't parse entities: '~' is reserved")]),
    ("longest_text", "sendMessage", [changed({"message_id": 99, "text": "Tellwell self-check"})]),
    (
        "date_time",
        "sendMessage",
        [changed({"message_id": 99, "text": "Tellwell self-check 1 January 2030, 00:00 UTC"})],
    ),
    ("date_time", "sendMessage", [REWORDED]),
    ("buttons", "sendMessage", [changed({"message_id": 99})]),
    ("edit", "editMessageText", [changed({"text": "Tellwell self-check"})]),
    (
        "edit",
        "editMessageText",
        [changed({"text": "Tellwell self-check (2)", "reply_markup": {"inline_keyboard": [[]]}})],
    ),
    ("not_modified", "editMessageText", [REWORDED]),
    ("delete", "deleteMessages", [REWORDED]),
    ("edit_missing", "editMessageText", [REWORDED]),
    ("delete_missing", "deleteMessage", [REWORDED]),
    ("delete_skips", "deleteMessages", [USUAL, faults.Error(400, "Bad Request: message to delete not found")]),
    ("reply_missing", "sendMessage", [USUAL, faults.Error(400, "Bad Request: message to be replied not found")]),
    ("bad_markup", "sendMessage", [REWORDED]),
    ("bad_entity", "sendMessage", [changed({"message_id": 99})]),
    ("bad_link", "sendMessage", [REWORDED]),
    ("bad_button", "sendMessage", [REWORDED]),
    ("long_text", "sendMessage", [REWORDED]),
    ("long_edit", "editMessageText", [REWORDED]),
    ("long_edit", "editMessageText", [faults.Error(400, "Bad Request: not enough rights")]),
    ("photo", "sendPhoto", [changed({"message_id": 99, "caption": "Tellwell self-check ".ljust(1024, "~")})]),
    ("file_id_album", "sendMediaGroup", [changed([{"message_id": 99}])]),
    ("file_id_album", "sendMediaGroup", [faults.Error(400, "Bad Request: wrong file identifier/HTTP URL specified")]),
    ("bad_file_id", "sendPhoto", [REWORDED]),
    ("bad_photo", "sendPhoto", [REWORDED]),
    ("long_caption", "sendPhoto", [USUAL, REWORDED]),
    ("edit_caption", "editMessageCaption", [changed({"caption": "Tellwell self-check"})]),
    ("edit_photo", "editMessageMedia", [changed(True)]),
    ("document", "sendDocument", [changed({"message_id": 99})]),
    ("document", "getFile", [REWORDED]),
    ("pin", "pinChatMessage", [REWORDED]),
]


def test_each_assumption_has_a_changed_answer():
    assert {name for name, _, _ in CHANGES} == set(NAMES)


@pytest.mark.parametrize(("name", "method", "answers"), CHANGES, ids=[name for name, _, _ in CHANGES])
def test_a_changed_answer_is_caught(telegram, before, name, method, answers):
    telegram.will_answer(*answers, method=method)

    assert statuses(try_only(telegram, name)[0]) == ["not_held"]
    assert standing(telegram) == before


def test_offsets_in_another_unit_are_caught(telegram, before):
    try_only(telegram, "markdown")
    sent = telegram.messages(CHAT, deleted=True)[-1]
    in_characters = [
        each | {"offset": len(sent.text.encode("utf-16-le")[: 2 * each["offset"]].decode("utf-16-le"))}
        for each in sent.entities
    ]
    telegram.will_answer(changed({"message_id": 99, "text": sent.text, "entities": in_characters}), times=2)

    verdicts, _ = try_only(telegram, "entities", "markdown")

    assert [each.detail for each in verdicts] == ["6 of 7 entities came back moved or not at all."] * 2


def test_a_message_that_should_have_been_refused_is_deleted_too(telegram, before, monkeypatch):
    monkeypatch.setattr("sandbox.text.keyboard.checked_url", lambda url: url)

    assert statuses(try_only(telegram, "bad_button")[0]) == ["not_held"]
    assert (len(telegram.messages(CHAT, deleted=True)), standing(telegram)) == (2, before)


@pytest.mark.parametrize(
    "trouble",
    [faults.ServerError(), faults.HtmlError(403), faults.Disconnect(accept=False), faults.Flood(3600), faults.Frozen()],
    ids=lambda each: type(each).__name__,
)
def test_an_outage_or_a_rate_limit_refutes_nothing_and_ends_the_check(telegram, before, trouble):
    earlier = len(telegram.requests)
    telegram.will_answer(trouble, method=None, times=None)

    assert set(statuses(try_only(telegram, *NAMES)[0])) == {"not_checked"}
    assert len(telegram.requests) - earlier == (1 if isinstance(trouble, faults.Flood | faults.Frozen) else 3)


def test_a_short_rate_limit_is_waited_out(telegram, before):
    telegram.will_answer(faults.Flood(1))

    assert statuses(try_only(telegram, "send", "entities")[0]) == ["not_checked", "held"]
    refused, following = telegram.calls("sendMessage")[-2:]
    assert following.at - refused.at >= 1


def test_a_failed_step_before_an_assumption_does_not_refute_it(telegram, before):
    telegram.will_answer(REWORDED, method="sendPhoto")

    assert statuses(try_only(telegram, "long_caption", "edit_caption")[0]) == ["not_checked", "held"]


def test_a_server_that_is_too_old_for_times_refutes_nothing(telegram, before):
    telegram.will_answer(faults.Error(400, "Bad Request: can't parse MessageEntity: Unsupported type specified"))

    assert statuses(try_only(telegram, "date_time")[0]) == ["not_checked"]


def test_a_chat_that_blocked_the_bot_gets_one_request(telegram):
    telegram.block(CHAT)

    assert (statuses(try_only(telegram, *NAMES)[0]), len(telegram.requests)) == (["not_checked"], 1)


def test_it_keeps_to_the_chats_rate():
    with Sandbox(limits=Limits(chat_per_second=20, chat_burst=1)) as telegram:
        verdicts, _ = try_only(telegram, "send", "edit", "file_id_album", "edit_caption", chat_rate_per_second=20)

        assert (statuses(verdicts), {each.status for each in telegram.requests}) == (["held"] * 4, {200})


def test_a_message_that_the_person_writes_beside_the_note_of_the_pin_stays(telegram, before, monkeypatch):
    announce = marks._announce_pin
    monkeypatch.setattr(marks, "_announce_pin", lambda *given: (telegram.type(CHAT, "Hello?"), announce(*given)))

    assert try_only(telegram, "pin")[1] == []
    assert standing(telegram) == [*before, ("Hello?", False)]


def test_it_cleans_up_after_a_failure_of_its_own(telegram, before):
    def fail(_verdict):
        raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        try_only(telegram, "pin", note=fail)

    assert standing(telegram) == before


def test_the_cleaning_up_outlasts_a_short_outage(telegram, before):
    telegram.will_answer(faults.ServerError(), method="deleteMessages", times=2)

    assert (try_only(telegram, "send")[1], standing(telegram)) == ([], before)


def test_it_says_what_it_could_not_remove(telegram, before):
    telegram.will_answer(faults.Disconnect(accept=True))
    telegram.will_answer(faults.ServerError(), method="deleteMessages", times=None)

    assert try_only(telegram, "send", "pin")[1] == [
        '2 messages with "Tellwell self-check" could not be deleted.',
        '1 message with "Tellwell self-check" may have arrived unconfirmed.',
        "Telegram's note that a message was pinned could not be deleted.",
    ]
    assert len(standing(telegram)) == len(before) + 4


def test_what_telegram_quotes_stays_out_of_the_report(telegram, before):
    def note(verdict):
        verdicts.append(verdict)
        private[:] = [telegram.token, str(CHAT), "Ada", "Lovelace", telegram.files(CHAT)[0].file_id]
        telegram.will_answer(
            faults.Error(400, f"Bad Request: new rule for {' '.join(private)}"), method="pinChatMessage"
        )

    verdicts, private = [], []
    try_only(telegram, "photo", "pin", note=note)

    assert verdicts[1].detail == (
        'Telegram answered "400 new rule for [hidden] …", which Tellwell reads as pin_refused. It expects confirmed.'
    )


@pytest.mark.parametrize(
    ("answer", "code", "line"),
    [(REWORDED, 1, "not held     delete_missing"), (faults.ServerError(), 3, "not checked  delete_missing")],
)
def test_the_exit_status_tells_a_broken_assumption_from_an_outage(tellwell, telegram, before, answer, code, line):
    telegram.will_answer(answer, method="deleteMessage")
    result = tellwell.run("doctor", "--live", f"chat:{CHAT}", "--yes")

    assert (result.returncode, line in result.stdout) == (code, True)
    assert result.stdout.endswith("Nothing is left in the chat.\n")
    private = [*telegram.token.split(":"), str(CHAT), telegram.username, telegram.url]
    private += [call(telegram, "getChat")["result"]["first_name"]]
    private += [each.file.file_id for each in telegram.history(CHAT) if each.file]
    assert [each for each in private if each in result.stdout + result.stderr] == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_a_request_leaves_the_chat_clean(tellwell, telegram, before, number):
    telegram.will_answer(held := faults.Held(), method="sendPhoto")
    process = tellwell.start("doctor", "--live", CHAT, "--yes")
    assert held.arrived.wait(60)
    process.send_signal(number)
    held.release()

    assert (process.wait(60), standing(telegram), telegram.calls("sendDocument")) == (3, before, [])
    assert "The check was interrupted." in process.output()


def test_ctrl_c_after_another_signal_gives_up_on_a_request_that_hangs(tellwell, telegram, before):
    telegram.will_answer(held := faults.Held(), method="sendPhoto")
    process = tellwell.start("doctor", "--live", CHAT, "--yes")
    assert held.arrived.wait(60)
    # Two signals of one number can merge, and of two that wait together the lower number is handled first.
    process.send_signal(signal.SIGHUP)
    process.send_signal(signal.SIGINT)

    assert (process.wait(60), len(standing(telegram))) == (3, len(before) + 1)
    assert '1 message with "Tellwell self-check" may have arrived unconfirmed.' in process.output()


@pytest.mark.parametrize(("typed", "code"), [("y\n", 0), ("\n", 2)])
def test_in_a_terminal_it_names_the_person_and_asks(tellwell, telegram, before, tmp_path, typed, code):
    keyboard, terminal = pty.openpty()
    out, err = tmp_path / "out", tmp_path / "err"
    os.write(keyboard, typed.encode())
    process = _Forked(["doctor", "--live", CHAT, "--json"], tmp_path, tellwell.env(), [os.ttyname(terminal), out, err])
    try:
        assert process.wait(60) == code
    finally:
        process.kill()
        os.close(keyboard)
        os.close(terminal)

    assert call(telegram, "getChat")["result"]["first_name"] in err.read_text()
    assert "pin one" in err.read_text()
    assert (len(telegram.calls("sendMessage")) > 1) == (code == 0)
    assert code or json.loads(out.read_text())["left_in_chat"] == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([CHAT], "Add --yes"),
        (["-1001234567890", "--yes"], "your own private chat"),
        (["@club_news", "--yes"], "your own private chat"),
        ([CHAT, "--yes", "--chat", CHAT], "neither --chat"),
    ],
)
def test_it_asks_telegram_nothing_without_consent_or_for_a_shared_chat(tellwell, telegram, arguments, words):
    result = tellwell.run("doctor", "--live", *arguments, stdin="y\n")

    assert (result.returncode, words in result.stderr, telegram.requests) == (2, True, [])


def test_a_chat_that_telegram_does_not_know_refutes_nothing(tellwell, telegram):
    telegram.will_answer(faults.Error(400, "Bad Request: chat not found"), method="getChat")
    result = tellwell.run("doctor", "--live", CHAT, "--yes")

    assert (result.returncode, "Nothing was checked" in result.stderr, len(telegram.requests)) == (3, True, 1)


def test_it_works_with_a_stored_bot(tellwell, telegram, database_url):
    club = telegram.add_bot("7000000002:another-token-that-Telegram-refuses", "club_bot")
    tellwell.settings["database_url"] = database_url
    assert tellwell.run("bots", "add", "club", stdin=club.token + "\n").returncode == 0

    assert tellwell.run("doctor", "--live", CHAT, "--yes", "--bot", "club").returncode == 0
    assert (len(club.calls("pinChatMessage")), standing(club), telegram.requests) == (1, [], [])
