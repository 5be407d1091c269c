"""The screens of /settings, and what each of their buttons means. No I/O."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from babel.dates import get_day_names
from babel.units import format_unit

from db.recipients.subscriptions import Subscription
from domain.content.kinds import Kind
from domain.messages.message import Button, Keyboard, Message
from domain.recipients.hours import DAYS
from domain.recipients.languages import own_name
from domain.recipients.snooze import LONGEST
from domain.states import Preference
from domain.text.dates import format_clock, format_when
from domain.text.formatted import Text, bold, join
from domain.text.locales import DEFAULT_LOCALE, fallbacks, language_of
from domain.text.places import REGIONS, cities_of, timezone_in
from domain.text.words import ENGLISH, Words, translatable

_PREFERENCES = {
    Preference.NORMAL: ("🔔", translatable("Normal")),
    Preference.SILENT: ("🔕", translatable("Silent")),
    Preference.OFF: ("⛔", translatable("Off")),
}
_PREFERENCE_LINES = {
    Preference.NORMAL: translatable("Notifications: on"),
    Preference.SILENT: translatable("Notifications: on, without sound"),
    Preference.OFF: translatable("Notifications: off"),
}
_DAY_SETS = {
    "all": (translatable("Every day"), DAYS),
    "work": (translatable("Monday to Friday"), DAYS[:5]),
    "end": (translatable("Weekends"), DAYS[5:]),
}
_NOTHING_EXPIRES = translatable("What would expire while it waits comes at once, without sound.")
# Only those who get English read it, so it has no translations.
_STAYS_ENGLISH = "This bot's own words stay English. Dates use your language, as do messages that were written in it."
_CITIES_ON_A_PAGE = 24
_ACCOUNTS_NAMED = 3
_SUBSCRIPTIONS_ON_A_PAGE = 8
_SNOOZES = ((1, "hour"), (2, "hour"), (8, "hour"), (1, "day"), (3, "day"), (7, "day"))
_WHILE_SNOOZED = translatable("What can wait comes afterwards. The rest comes without sound, so nothing is lost.")

# What follows it in a button's data is read as if it had been typed after /snooze.
SNOOZE = "snooze:"

Settings = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class View:
    # The settings of each account that shares the chat.
    accounts: Sequence[Settings]
    kinds: Mapping[str, Kind]
    timezones: Sequence[str]
    now: datetime | None = None
    words: Words = ENGLISH
    languages: Sequence[str] = ()
    snoozed_until: datetime | None = None
    subscriptions: Sequence[Subscription] = ()


@dataclass(frozen=True, slots=True)
class Press:
    """A button names the value that it sets, never a toggle, so pressing it twice does no harm."""

    screen: str = "main"
    arguments: tuple[str, ...] = ()
    preference: Preference | None = None
    change: Mapping[str, object] = field(default_factory=dict)
    mute: tuple[str, bool] | None = None

    @property
    def changes_something(self) -> bool:
        return bool(self.preference or self.change or self.mute)


def read_press(data: str) -> Press | None:
    """None for data that no button of ours has. The values are checked where they are stored."""
    match data.split(":"):
        case ["show", screen, *arguments] if _SCREENS.get(screen, (None, -1))[1] == len(arguments):
            return Press(screen, tuple(arguments))
        case ["preference", value] if value in list(Preference):
            return Press(preference=Preference(value))
        case ["mute" | "unmute" as verb, kind]:
            return Press("kinds", mute=(kind, verb == "mute"))
        case ["timezone", name]:
            return Press(change={"timezone": name})
        case ["language", locale]:
            return Press(change={"locale": locale})
        case ["hours", "any"]:
            return Press(change={"availability": []})
        case ["hours", start, end, days] if days in _DAY_SETS:
            window = {"days": list(_DAY_SETS[days][1]), "from": f"{start}:00", "to": f"{end}:00"}
            return Press(change={"availability": [window]})
        case ["digest", hour]:
            return Press(change={"digest_at": None if hour == "none" else f"{hour}:00"})
    return None


def screen(view: View, name: str = "main", arguments: Sequence[str] = ()) -> Message:
    return _SCREENS[name][0](view, *arguments)


def timezone_choices(names: Sequence[str], words: Words = ENGLISH) -> Message:
    buttons = [Button(timezone_in(words, name), data=f"timezone:{name}") for name in names]
    return Message(Text(words.gettext("Which of these is yours?")), _rows(buttons, 1))


def timezone_not_found(view: View) -> Message:
    regions = _regions(view)
    problem = view.words.gettext("That does not name one timezone, so nothing has changed.")
    return replace(regions, text=Text(f"{problem}\n\n") + regions.text)


def snooze_offer(words: Words, until: datetime | None, zone: str, command: str, *, problem: str = "") -> Message:
    _ = words.gettext
    question = _(
        "Quiet for how long? You can also type it, as in {command} 90m, up to {days} days.",
        command=command,
        days=LONGEST.days,
    )
    said = [problem, _snoozed_until(words, until, zone) if until else "", question, _(_WHILE_SNOOZED)]
    buttons = _rows([_snooze_button(words, *each) for each in _SNOOZES], 3)
    return Message(Text("\n\n".join(filter(None, said))), buttons + (_end_snooze(words) if until else ()))


def snooze_units(words: Words, number: int) -> Message:
    units = [unit for unit in ("minute", "hour", "day") if timedelta(**{f"{unit}s": number}) <= LONGEST]
    buttons = [_snooze_button(words, number, unit) for unit in units]
    return Message(Text(words.gettext("Which do you mean?")), _rows(buttons, 3))


def snoozed(words: Words, until: datetime, zone: str, command: str) -> Message:
    way_back = words.gettext("{command} off ends it early.", command=command)
    said = f"{_snoozed_until(words, until, zone)}\n\n{words.gettext(_WHILE_SNOOZED)} {way_back}"
    return Message(Text(said), _end_snooze(words))


def subscription_list(
    words: Words, offered: Sequence[Subscription], page: int, *, showing: str | None, has_menu: bool
) -> Message:
    """The page with the audience whose token is `showing`, if there is one."""
    _, size = words.gettext, _SUBSCRIPTIONS_ON_A_PAGE
    last = max(len(offered) - 1, 0) // size
    page = next((place // size for place, each in enumerate(offered) if each.token == showing), min(page, last))
    buttons = [
        Button(f"✅ {each.label}", data=f"audience:leave:{each.token}:list")
        if each.members
        else Button(f"⬜ {each.label}", data=f"audience:join:{each.token}:list")
        for each in offered[page * size : (page + 1) * size]
    ]
    near = sorted({0, page - 5, page - 1, page + 1, page + 5, last} & set(range(last + 1)) - {page})
    jumps = [Button(f"‹ {to + 1}" if to < page else f"{to + 1} ›", data=f"audience:page:{to}") for to in near]
    hint = _("Tap one with ✅ to leave it, or another to subscribe.") if offered else _("There are none for this chat.")
    title = _("Subscriptions") + (f" {page + 1}/{last + 1}" if last else "")
    back = ((_back(words),),) if has_menu else ()
    return Message(bold(title) + f"\n\n{hint}", (*_rows(buttons, 1), *_rows(jumps, 6), *back))


def named(accounts: Sequence[str]) -> str:
    return ", ".join(accounts[:_ACCOUNTS_NAMED]) + ", …" * (len(accounts) > _ACCOUNTS_NAMED)


def asks_for_timezone(message: Message) -> bool:
    return any((button.data or "").startswith("timezone:") for row in message.buttons for button in row)


def _main(view: View) -> Message:
    _, preferences = view.words.gettext, {each["preference"] for each in view.accounts}

    def muted(settings: Settings) -> str:
        labels = [kind.label_in(view.words) for name, kind in view.kinds.items() if name in settings["muted"]]
        return _("Muted: {kinds}", kinds=", ".join(labels)) if labels else _("Muted: nothing")

    def time(settings: Settings) -> str:
        zone = _("Timezone: {timezone}", timezone=timezone_in(view.words, settings["timezone"]))
        return f"{zone}\n" + _("Your time: {time}", time=_time_of(view, settings, view.now)) if view.now else zone

    lines: list[Text | str] = [
        bold(_("Your notifications")),
        "",
        _for_each(view, lambda each: _(_PREFERENCE_LINES[Preference(each["preference"])])),
        _for_each(view, muted),
        _for_each(view, time),
        _for_each(view, lambda each: _("Hours: {hours}", hours=_hours_in_words(view, each))),
        _for_each(view, lambda each: _("Digest: {when}", when=_digest_in_words(view, each))),
    ]
    choices = tuple(
        Button(f"{'✓' if preferences == {value} else sign} {_(label)}", data=f"preference:{value}")
        for value, (sign, label) in _PREFERENCES.items()
    )
    more = {_("Kinds"): "kinds", _("Timezone"): "regions", _("Hours"): "hours", _("Digest time"): "digest"}
    if len(view.languages) > 1:
        lines.append(_for_each(view, lambda each: _("Language: {language}", language=own_name(each["locale"]))))
        if view.words.language == DEFAULT_LOCALE != language_of(view.words.locale):
            lines.append(_STAYS_ENGLISH)
        # The globe leads back someone who cannot read the rest.
        more["🌐 " + _("Language")] = "languages"
    more[_("Snooze")] = "snooze"
    others = [Button(label, data=f"show:{name}") for label, name in more.items()]
    if view.snoozed_until:
        lines.insert(3, _snoozed_until(view.words, view.snoozed_until, view.accounts[0]["timezone"]))
    if view.subscriptions:
        joined = named([each.label for each in view.subscriptions if each.members])
        lines.append(_("Subscriptions: {labels}", labels=joined) if joined else _("Subscriptions: none"))
        others.append(Button(_("Subscriptions"), data="audience:page:0"))
    return Message(join(lines, "\n"), (choices, *_rows(others, 2)))


def _kinds(view: View) -> Message:
    _ = view.words.gettext
    buttons = [
        Button(f"🚫 {kind.label_in(view.words)}", data=f"unmute:{name}")
        if all(name in each["muted"] for each in view.accounts)
        else Button(f"✅ {kind.label_in(view.words)}", data=f"mute:{name}")
        for name, kind in view.kinds.items()
    ]
    hint = _("Tap a kind to mute it, or to get it again.") if buttons else _("There are none for this chat.")
    return _page(view, _("Kinds"), hint, _rows(buttons, 1 + (len(buttons) > 10)))


def _languages(view: View) -> Message:
    _, locale = view.words.gettext, view.words.locale
    buttons = [
        # Someone with de-AT who presses "Deutsch" keeps their region.
        Button(f"✓ {own_name(each)}", data=f"language:{locale}")
        if each in fallbacks(locale)
        else Button(own_name(each), data=f"language:{each}")
        for each in view.languages
    ]
    return _page(
        view, _("Language"), _("Choose the language of this bot and of your notifications."), _rows(buttons, 2)
    )


def _regions(view: View) -> Message:
    _ = view.words.gettext
    buttons = [Button(_(region), data=f"show:cities:{region}:0") for region in REGIONS]
    hint = _(
        "It is {timezone} now. Choose your region, or type a city: /timezone Lisbon\n\n"
        "An offset such as /timezone UTC+3 works too, but does not follow summer time.",
        timezone=_for_each(view, lambda each: timezone_in(view.words, each["timezone"]), ", "),
    )
    return _page(view, _("Timezone"), hint, _rows([*buttons, Button("UTC", data="timezone:UTC")], 3))


def _cities(view: View, region: str, page: str) -> Message:
    _, cities = view.words.gettext, cities_of(region, view.timezones, view.words.language)
    pages = [cities[start : start + _CITIES_ON_A_PAGE] for start in range(0, len(cities), _CITIES_ON_A_PAGE)]
    shown = next((each for number, each in enumerate(pages) if str(number) == page), [])
    buttons = [Button(city, data=f"timezone:{name}") for city, name in shown]
    jumps = [
        Button(f"{each[0][0][:2]}–{each[-1][0][:2]}", data=f"show:cities:{region}:{number}")
        for number, each in enumerate(pages)
        if each is not shown
    ]
    return _page(view, _("Timezone"), _("Choose a city that has your time."), (*_rows(buttons, 3), *_rows(jumps, 4)))


def _hours(view: View) -> Message:
    _ = view.words.gettext
    hint = _("Invitations and suggestions wait for your hours. Reminders and other urgent messages always come.")
    hint += " " + _(_NOTHING_EXPIRES)
    buttons = [
        Button(_("Any time"), data="hours:any"),
        Button("09:00–21:00", data="hours:09:21:all"),
        Button(_("Weekdays 09:00–18:00"), data="hours:09:18:work"),
        Button(_("Other hours…"), data="show:from"),
    ]
    now = _for_each(view, lambda each: _("Now: {setting}.", setting=_hours_in_words(view, each)))
    return _page(view, _("Hours"), f"{now}\n\n{hint}", _rows(buttons, 2))


def _hours_from(view: View) -> Message:
    _ = view.words.gettext
    return _page(view, _("Hours"), _("From when?"), _clock(lambda hour: f"show:until:{hour}"))


def _hours_until(view: View, start: str) -> Message:
    _ = view.words.gettext
    question = _("From {start} until when?", start=start[:2] + ":00")
    return _page(view, _("Hours"), question, _clock(lambda hour: f"show:days:{start[:2]}:{hour}"))


def _hours_days(view: View, start: str, end: str) -> Message:
    _ = view.words.gettext
    buttons = [Button(_(label), data=f"hours:{start[:2]}:{end[:2]}:{key}") for key, (label, _days) in _DAY_SETS.items()]
    hours = f"{start[:2]}:00–{end[:2]}:00"
    return _page(view, _("Hours"), _("{hours} on which days?", hours=hours), _rows(buttons, 1))


def _digest(view: View) -> Message:
    _ = view.words.gettext
    now = _for_each(view, lambda each: _("Now: {setting}.", setting=_digest_in_words(view, each)))
    hint = _("Choose a time to get all suggestions together, in one message a day.") + " " + _(_NOTHING_EXPIRES)
    no_time = Button(_("No set time"), data="digest:none")
    return _page(view, _("Digest time"), f"{now}\n\n{hint}", (*_clock(lambda hour: f"digest:{hour}"), (no_time,)))


def _snooze(view: View) -> Message:
    offer = snooze_offer(view.words, view.snoozed_until, view.accounts[0]["timezone"], "/snooze")
    return _page(view, view.words.gettext("Snooze"), offer.text.text, offer.buttons)


def _snoozed_until(words: Words, until: datetime, zone: str) -> str:
    return words.gettext("Snoozed until {time}", time=format_when(until, timezone=zone, locale=words.locale))


def _snooze_button(words: Words, number: int, unit: str) -> Button:
    return Button(format_unit(number, f"duration-{unit}", locale=words.language), data=f"{SNOOZE}{number}{unit}")


def _end_snooze(words: Words) -> Keyboard:
    return ((Button(words.gettext("End the snooze"), data=f"{SNOOZE}off"),),)


def _back(words: Words) -> Button:
    return Button("« " + words.gettext("Back"), data="show:main")


def _for_each(view: View, say: Callable[[Settings], str], separator: str = "\n") -> str:
    """Once if it holds for all accounts, and otherwise with whom it holds for."""
    holders: dict[str, list[str]] = {}
    for each in view.accounts:
        holders.setdefault(say(each), []).append(each["id"])
    if len(holders) == 1:
        return next(iter(holders))
    return separator.join(f"[{named(accounts)}] {said}" for said, accounts in holders.items())


def _page(view: View, title: str, hint: str, buttons: Keyboard) -> Message:
    return Message(bold(title) + f"\n\n{hint}", (*buttons, (_back(view.words),)))


def _rows(buttons: Sequence[Button], width: int) -> Keyboard:
    return tuple(tuple(buttons[start : start + width]) for start in range(0, len(buttons), width))


def _clock(data: Callable[[str], str]) -> Keyboard:
    return _rows([Button(f"{hour:02}:00", data=data(f"{hour:02}")) for hour in range(24)], 4)


def _time_of(view: View, settings: Settings, now: datetime) -> str:
    return format_clock(now, timezone=settings["timezone"], locale=view.words.locale)


def _hours_in_words(view: View, settings: Settings) -> str:
    _, names = view.words.gettext, get_day_names("abbreviated", locale=view.words.language)

    def days(chosen: Sequence[str]) -> str:
        named = (_(label) for label, each in _DAY_SETS.values() if set(each) == set(chosen))
        return next(named, ", ".join(names[number] for number, day in enumerate(DAYS) if day in chosen))

    windows = settings["availability"]
    return "; ".join(f"{days(each['days'])}, {each['from']}–{each['to']}" for each in windows) or _("any time")


def _digest_in_words(view: View, settings: Settings) -> str:
    _, at = view.words.gettext, settings["digest_at"]
    return _("every day at {time}", time=at) if at else _("only for what comes outside your hours")


# Each with the number of arguments that its button carries.
_SCREENS: dict[str, tuple[Callable[..., Message], int]] = {
    "main": (_main, 0),
    "kinds": (_kinds, 0),
    "languages": (_languages, 0),
    "regions": (_regions, 0),
    "cities": (_cities, 2),
    "hours": (_hours, 0),
    "from": (_hours_from, 0),
    "until": (_hours_until, 1),
    "days": (_hours_days, 2),
    "digest": (_digest, 0),
    "snooze": (_snooze, 0),
}
