// A rich message's blocks. Tags come only from the tables here, and whatever a bot wrote becomes a text node.

import {renderButton} from "./buttons.js";
import {element, link} from "./dom.js";

const STYLES = new Map(Object.entries({
  bold: "strong", italic: "em", underline: "u", strikethrough: "s", code: "code", marked: "mark",
  subscript: "sub", superscript: "sup", mathematical_expression: "code",
}));
const BOXES = {
  paragraph: "p", heading: "h4", pre: "pre", footer: "small", thinking: "em", divider: "hr",
  blockquote: "blockquote", expandable_blockquote: "blockquote", pullquote: "blockquote", mathematical_expression: "pre",
};
const NESTING = ["blockquote", "collage", "slideshow", "details"];
const PLACEHOLDERS = {
  photo: "Photo", video: "Video", animation: "GIF", audio: "Audio", voice_note: "Voice message", document: "Document",
  map: "Map",
};

export function renderBlocks({blocks, is_rtl: isRtl}, message, chat) {
  const block = given => {
    const {type, text, expression, summary, items, cells, buttons, caption, credit} = given;
    const inner = NESTING.includes(type) ? given.blocks.map(block) : [];
    const notes = [caption, credit].filter(Boolean).map(note => element("small", "", ...words(note)));
    if (type === "details") {
      const node = element("details", "", element("summary", "", ...words(summary)), ...inner);
      return Object.assign(node, {open: Boolean(given.is_open)});
    }
    if (type === "list") return element("ul", "", ...items.map(item));
    if (type === "table") return element("div", "table", element("table", "", ...cells.map(row)), ...notes);
    if (type === "buttons") return element("div", "keys", ...buttons.map(key));
    if (PLACEHOLDERS[type]) return element("div", "placeholder", PLACEHOLDERS[type], ...notes);
    return element(BOXES[type] ?? "div", "", ...words(text ?? expression), ...inner, ...notes);
  };
  const item = ({label, blocks: inner, has_checkbox: hasBox, is_checked: isChecked}) => element(
    "li", "", element("span", "", hasBox ? isChecked ? "☑" : "☐" : label), element("div", "", ...inner.map(block)));
  const key = ({text, ...rest}) => renderButton({...rest, text: element("span", "", ...words(text))}, message, chat);
  return Object.assign(element("div", "rich", ...blocks.map(block)), {dir: isRtl ? "rtl" : "auto"});
}

function row(cells) {
  return element("tr", "", ...cells.map(({text, is_header: isHeader, colspan: colSpan = 1, rowspan: rowSpan = 1}) =>
    Object.assign(element(isHeader ? "th" : "td", "", ...words(text)), {colSpan, rowSpan})));
}

function words(given) {
  if (typeof given === "string") return [given];
  if (Array.isArray(given)) return given.flatMap(words);
  if (!given || typeof given !== "object") return [];
  const children = words(given.text ?? given.expression ?? given.alternative_text ?? given.button);
  if (given.type === "url") return [link(given.url, ...children)];
  if (given.type !== "spoiler") return [element(STYLES.get(given.type) ?? "span", "", ...children)];
  return [Object.assign(element("span", "spoiler", ...children), {onclick() { this.classList.add("revealed"); }})];
}
