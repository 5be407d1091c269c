"""The methods that send and stop a poll. Nobody votes."""

import secrets
from dataclasses import replace

from sandbox.errors import BadRequest
from sandbox.methods.call import Call
from sandbox.methods.editing import commit_edit, message_to_edit
from sandbox.methods.posting import post_content
from sandbox.records import Json

MAX_QUESTION = 300
MAX_OPTION = 100
MAX_OPTIONS = 12
MAX_EXPLANATION = 200
MAX_OPEN_SECONDS = 2_628_000


def send_poll(call: Call) -> Json:
    question, options = _words(call, "question", MAX_QUESTION, "poll question"), _options(call)
    if (kind := call.string("type") or "regular") not in ("regular", "quiz"):
        raise BadRequest("unsupported poll type specified")
    poll = {
        "id": new_poll_id(),
        "question": question,
        "options": [{"persistent_id": str(n), "text": text, "voter_count": 0} for n, text in enumerate(options)],
        "total_voter_count": 0,
        "type": kind,
        "is_anonymous": bool(call.params.get("is_anonymous", True)),
        "allows_revoting": bool(call.params.get("allows_revoting", kind == "regular")),
        **{name: bool(call.params.get(name)) for name in ("is_closed", "allows_multiple_answers", "members_only")},
        **(_quiz_fields(call, len(options)) if kind == "quiz" else {}),
    }
    if (seconds := call.integer("open_period") or call.integer("close_date") - int(call.now)) > 0:
        seconds = min(seconds, MAX_OPEN_SECONDS)
        poll |= {"open_period": seconds, "close_date": int(call.now) + seconds}
    if call.chat().is_channel and not poll["is_anonymous"]:
        raise BadRequest("non-anonymous polls can't be sent to channel chats")
    return post_content(call, {"poll": poll})


def stop_poll(call: Call) -> Json:
    chat, message = message_to_edit(call, "with poll to stop", "poll can't be stopped")
    if (poll := message.poll) is None:
        raise BadRequest("message is not a poll")
    if poll["is_closed"] or call.now >= poll.get("close_date", float("inf")):
        raise BadRequest("poll has already been closed")
    closed = poll | {"is_closed": True}
    commit_edit(call, chat, message, replace(message, content={"poll": closed}))
    call.bot.updates.push({"poll": closed}, call.now)
    return closed


def new_poll_id() -> str:
    return str(secrets.randbits(62))


def _options(call: Call) -> list[str]:
    given = call.params.get("options")
    if not isinstance(given, list):
        raise BadRequest("can't parse options JSON object")
    if not all(isinstance(option, str | dict) for option in given):
        raise BadRequest("expected an option to be of type String")
    if not given:
        raise BadRequest("poll must have at least one answer option")
    if len(given) > MAX_OPTIONS:
        raise BadRequest(f"poll can't have more than {MAX_OPTIONS} options")
    options = (call.within(option if isinstance(option, dict) else {"text": option}) for option in given)
    return [_words(option, "text", MAX_OPTION, "poll options") for option in options]


def _words(call: Call, name: str, limit: int, subject: str) -> str:
    text, _ = call.formatted(name)
    if not text:
        raise BadRequest("text must be non-empty")
    if len(text) > limit:
        raise BadRequest(f"{subject} length must not exceed {limit}")
    return text


def _quiz_fields(call: Call, options: int) -> Json:
    single = [call.params["correct_option_id"]] if "correct_option_id" in call.params else []
    correct = call.params.get("correct_option_ids", single)
    if not isinstance(correct, list) or not all(isinstance(each, int) for each in correct):
        raise BadRequest("can't parse correct option identifiers JSON object")
    if not correct:
        raise BadRequest("correct quiz option list must be non-empty")
    if correct != sorted(set(correct)):
        raise BadRequest("correct quiz option list must be increasing")
    if correct[0] < 0 or correct[-1] >= options:
        raise BadRequest("wrong quiz correct_option_id")
    if len(explanation := call.formatted("explanation")[0]) > MAX_EXPLANATION:
        raise BadRequest("MESSAGE_TOO_LONG")
    fields: Json = {"correct_option_ids": correct} | ({"correct_option_id": correct[0]} if len(correct) == 1 else {})
    return fields | {"explanation": explanation} if explanation else fields
