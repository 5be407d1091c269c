"""Addresses, paths and HTML in Markdown, whose asterisks, underscores and backslashes are not markup.

A pattern here either gives up within one word or takes all that it has read. That keeps the time linear.
"""

import re

PUNCTUATION = r"[!-/:-@\[-`{-~]"
# Chinese, Japanese and Korean characters and punctuation. These scripts put no space before or after markup.
CJK = (
    r"[\u1100-\u11ff\u2e80-\ua4cf\ua960-\ua97f\uac00-\ud7ff\uf900-\ufaff\ufe10-\ufe1f\ufe30-\ufe6f\uff00-\uffef"
    r"\U0001b000-\U0001b2ff\U00020000-\U0003ffff]"
)

_ENDS = (
    r"""\s<>"`()\[\]\\*~'\u2014\u2018-\u201f\u2026\u3001\u3002\u3008-\u3011\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f"""
)
_BRACKETED = r"\([^\s<>`()]*+\) | \[[^\s<>`\[\]]*+\](?!\()"
_APOSTROPHE = r"(?<![*_~])'"
_ESCAPED = rf"\\{PUNCTUATION}"

# Asterisks and tildes belong to a URL, except beside Chinese or Japanese text, where they end it and are markup.
_URL = rf"""(?: [^{_ENDS}]++ | {_BRACKETED} | {_APOSTROPHE} | {_ESCAPED}
    | (?! (?<=[A-Za-z0-9]) \*++{CJK} | (?:\*\*++|~~){CJK} | (?<={CJK}) (?:\*\*|~~) ) (?:\*++|~++) )*+"""
# In a path, doubled marks that touch a word are emphasis: "and/**or**", but not "src/**/*.py".
_IN_PATH = rf"""[^{_ENDS},;]++ | {_BRACKETED} | {_APOSTROPHE} | (?<!{CJK}) [*~] (?![*~]|{CJK})
    | (?<![^\W_]) (?:\*\*++|~~) (?![\w`\[]|{CJK})"""
_UNIX = rf"(?: {_IN_PATH} | {_ESCAPED} )*+"
# A folder's name may hold spaces, which shows when a backslash follows soon.
_FOLDER_WORD = r"[\w().&+-]++"
_WINDOWS = rf"""(?: {_IN_PATH} | \\
    | (?<=[\w)]) [ ] (?: (?:{_FOLDER_WORD}[ ]){{1,3}} (?=[A-Z0-9(]) )? {_FOLDER_WORD} \\ )*+"""

_NAME = r"[\w.+@%$-]"
_WORD_START = rf"(?: (?<![\w.+@%$*~/\\-]) | (?<={CJK}) (?=[*~]) )"

# The group `lead` holds marks before the address, which may open emphasis.
ADDRESS = rf"""
    (?P<after_scheme> :(?<=[A-Za-z0-9]:)// {_URL} | :(?<=[A-Za-z]:)(?<![A-Za-z0-9]{{2}}:) (?P<drive> \\ {_WINDOWS} ) )
  | {_WORD_START} (?P<lead> (?:[*_]|~~){{0,8}}+ ) (?= {_NAME}*+ [/\\:?\#*~] | [\w.+%$-]*+@ | (?<=_) )
    (?P<address>
        (?P<windows>
            (?: \\\\ [\w.?$-]++ \\ | (?: \.\.? | ~ | %\w++% | \$env:\w++ ) \\
              | (?: {_NAME}++ | \\\w++ ) \\ (?= [^\W_] | __\w | [._]\w{_NAME}*+ \\[^\W_] ) )
            {_WINDOWS} )
      | (?: mailto|magnet|urn|data|tel ): (?=[\w?+]) {_URL}
      | [\w-]++ (?: (?:\.[\w-]++)++ (?::[0-9]++)? | :[0-9]++ ) (?: / | [?\#](?=\w) ) {_URL}
      | (?: [\w.+%$=-] | (?<!{CJK}) [*~](?![*~]) ){{1,64}}+ @ [\w-]++ (?:\.[\w-]++)++ (?: [:?](?=[\w/~]) {_UNIX} )?
      | (?: ~\w*+ | {_NAME}*+ ) / (?=\S) {_UNIX}
      | (?<=_) \w++ (?<=_) \.[a-z] {_UNIX}
      | (?<!\*) (?= [\w-]++ \* (?: [\w/-]++ \* ){{1,9}}+ [\w/-]*+ \.[a-z] ) {_UNIX}
    )"""

_ATTRIBUTE = r"""\s++ [A-Za-z_:@][\w:.-]*+ (?: \s*+=\s*+ (?: "[^"<]*+" | '[^'<]*+' | [^\s"'<>`]++ ) )?"""
HTML = rf"""
    < (?: (?P<verbatim> code|pre|script|style|textarea ) (?:{_ATTRIBUTE})*+ >
          (?: [^<]++ | <(?!/?(?P=verbatim)) )*+ </(?P=verbatim)>
        | /? [A-Za-z][A-Za-z0-9-]*+ (?:{_ATTRIBUTE})*+ \s*+ /?>
        | !-- (?: [^<-]++ | <(?!!--) | -(?!->) )*+ -->
        | [!?] [^<>]*+ > )"""

_MAX_TAIL = 12
_WINDOWS_PATH = re.compile(r"[A-Za-z]:\\|\\\\\w|\.\.?\\|.*\\[^\W_]")
_ESCAPE = re.compile(_ESCAPED)
_NAME_IN_UNDERSCORES = re.compile(r"(_++)(?:(?!\1)\w)++\1[./\\@]")


def is_windows_path(text: str) -> bool:
    return "\\" in text and _WINDOWS_PATH.match(text) is not None


def address_in(match: re.Match[str]) -> tuple[int, int, str]:
    """The start, end and text of a matched address, without the marks around it that may be emphasis."""
    source = match.string
    start = match.start() if match["after_scheme"] else match.start("address")
    if match["lead"] and source[start - 1] == "_":
        # As in __init__.py, where the underscores are closed before the address is over.
        name_start = match.start() + len(match["lead"].rstrip("_"))
        if _NAME_IN_UNDERSCORES.match(source, name_start, match.end()):
            start = name_start
    text = source[start : match.end()]
    text = text[: max(1, len(text) - _MAX_TAIL, len(text.rstrip(".,:;!?'*_~")))]
    if match["windows"] or match["drive"] or "\\" not in text:
        return start, start + len(text), text
    # Only Windows paths hold backslashes. In any other address a backslash is Markdown's escape.
    end = min(start + len(text) + text.endswith("\\"), match.end())
    return start, end, _ESCAPE.sub(lambda escape: escape[0][1], source[start:end])
