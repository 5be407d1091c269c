"""The screens of /settings, and what each of their buttons means. No I/O."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from domain.hours import DAYS
from domain.kinds import Kind
from domain.message import Button, Keyboard, Message
from domain.states import Preference
from domain.text.formatted import Text, bold, join

_PREFERENCES = {Preference.NORMAL: "🔔 Normal", Preference.SILENT: "🔕 Silent", Preference.OFF: "⛔ Off"}
_PREFERENCE_WORDS = {Preference.NORMAL: "on", Preference.SILENT: "on, without sound", Preference.OFF: "off"}
_DAY_SETS = {
    "all": ("Every day", DAYS),
    "work": ("Monday to Friday", DAYS[:5]),
    "end": ("Weekends", DAYS[5:]),
}
_REGIONS = ("Africa", "America", "Asia", "Atlantic", "Australia", "Europe", "Indian", "Pacific")
_CITIES_ON_A_PAGE = 24
_BACK = Button("« Back", data="show:main")


@dataclass(frozen=True, slots=True)
class View:
    settings: Mapping[str, Any]
    kinds: Mapping[str, Kind]
    timezones: Sequence[str]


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


def timezone_choices(names: Sequence[str]) -> Message:
    buttons = [Button(name.replace("_", " "), data=f"timezone:{name}") for name in names]
    return Message(Text("Which of these is yours?"), _rows(buttons, 1))


def _main(view: View) -> Message:
    settings = view.settings
    preference = Preference(settings["preference"])
    muted = [kind.label for name, kind in view.kinds.items() if name in settings["muted"]]
    lines: list[Text | str] = [
        bold("Your notifications"),
        "",
        f"Notifications: {_PREFERENCE_WORDS[preference]}",
        f"Muted: {', '.join(muted) or 'nothing'}",
        f"Timezone: {settings['timezone'].replace('_', ' ')}",
        f"Hours: {_hours_in_words(settings['availability'])}",
        f"Digest: {_digest_in_words(settings['digest_at'])}",
    ]
    choices = tuple(
        Button(f"✓ {value.capitalize()}" if value is preference else label, data=f"preference:{value}")
        for value, label in _PREFERENCES.items()
    )
    more = {"Kinds": "kinds", "Timezone": "regions", "Hours": "hours", "Digest time": "digest"}
    others = [Button(label, data=f"show:{name}") for label, name in more.items()]
    return Message(join(lines, "\n"), (choices, *_rows(others, 2)))


def _kinds(view: View) -> Message:
    buttons = [
        Button(f"🚫 {kind.label}", data=f"unmute:{name}")
        if name in view.settings["muted"]
        else Button(f"✅ {kind.label}", data=f"mute:{name}")
        for name, kind in view.kinds.items()
    ]
    return _page("Kinds", "Tap a kind to mute it, or to get it again.", _rows(buttons, 1 + (len(buttons) > 10)))


def _regions(view: View) -> Message:
    buttons = [Button(region, data=f"show:cities:{region}:0") for region in _REGIONS]
    hint = f"It is {view.settings['timezone']} now. Choose your region, or type a city: /timezone Lisbon"
    return _page("Timezone", hint, _rows([*buttons, Button("UTC", data="timezone:UTC")], 3))


def _cities(view: View, region: str, page: str) -> Message:
    cities = sorted((_city(name), name) for name in view.timezones if name.startswith(f"{region}/"))
    pages = [cities[start : start + _CITIES_ON_A_PAGE] for start in range(0, len(cities), _CITIES_ON_A_PAGE)]
    shown = next((each for number, each in enumerate(pages) if str(number) == page), [])
    buttons = [Button(city, data=f"timezone:{name}") for city, name in shown]
    jumps = [
        Button(f"{each[0][0][:2]}–{each[-1][0][:2]}", data=f"show:cities:{region}:{number}")
        for number, each in enumerate(pages)
        if each is not shown
    ]
    return _page("Timezone", "Choose a city that has your time.", (*_rows(buttons, 3), *_rows(jumps, 4)))


def _hours(view: View) -> Message:
    hint = (
        f"Now: {_hours_in_words(view.settings['availability'])}.\n\n"
        "Invitations and suggestions wait for your hours. Reminders and other urgent messages always come."
    )
    buttons = [
        Button("Any time", data="hours:any"),
        Button("09:00–21:00", data="hours:09:21:all"),
        Button("Weekdays 09:00–18:00", data="hours:09:18:work"),
        Button("Other hours…", data="show:from"),
    ]
    return _page("Hours", hint, _rows(buttons, 2))


def _hours_from(_: View) -> Message:
    return _page("Hours", "From when?", _clock(lambda hour: f"show:until:{hour}"))


def _hours_until(_: View, start: str) -> Message:
    return _page("Hours", f"From {start[:2]}:00 until when?", _clock(lambda hour: f"show:days:{start[:2]}:{hour}"))


def _hours_days(_: View, start: str, end: str) -> Message:
    buttons = [Button(label, data=f"hours:{start[:2]}:{end[:2]}:{key}") for key, (label, _) in _DAY_SETS.items()]
    return _page("Hours", f"{start[:2]}:00–{end[:2]}:00 on which days?", _rows(buttons, 1))


def _digest(view: View) -> Message:
    hint = (
        f"Now: {_digest_in_words(view.settings['digest_at'])}.\n\n"
        "Choose a time to get all suggestions together, in one message a day."
    )
    no_time = Button("No set time", data="digest:none")
    return _page("Digest time", hint, (*_clock(lambda hour: f"digest:{hour}"), (no_time,)))


def _page(title: str, hint: str, buttons: Keyboard) -> Message:
    return Message(bold(title) + f"\n\n{hint}", (*buttons, (_BACK,)))


def _rows(buttons: Sequence[Button], width: int) -> Keyboard:
    return tuple(tuple(buttons[start : start + width]) for start in range(0, len(buttons), width))


def _clock(data: Callable[[str], str]) -> Keyboard:
    return _rows([Button(f"{hour:02}:00", data=data(f"{hour:02}")) for hour in range(24)], 4)


def _city(timezone: str) -> str:
    return timezone.rpartition("/")[2].replace("_", " ")


def _hours_in_words(windows: Sequence[Mapping[str, Any]]) -> str:
    def days(chosen: Sequence[str]) -> str:
        named = (label for label, each in _DAY_SETS.values() if set(each) == set(chosen))
        return next(named, ", ".join(day.capitalize() for day in DAYS if day in chosen))

    return "; ".join(f"{days(each['days'])}, {each['from']}–{each['to']}" for each in windows) or "any time"


def _digest_in_words(digest_at: str | None) -> str:
    return f"every day at {digest_at}" if digest_at else "only for what comes outside your hours"


# Each with the number of arguments that its button carries.
_SCREENS: dict[str, tuple[Callable[..., Message], int]] = {
    "main": (_main, 0),
    "kinds": (_kinds, 0),
    "regions": (_regions, 0),
    "cities": (_cities, 2),
    "hours": (_hours, 0),
    "from": (_hours_from, 0),
    "until": (_hours_until, 1),
    "days": (_hours_days, 2),
    "digest": (_digest, 0),
}
