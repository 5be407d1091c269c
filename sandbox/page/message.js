// One message as DOM nodes. Text only ever becomes text nodes, so it cannot become markup.

const TAGS = {
  bold: "strong", italic: "em", underline: "u", strikethrough: "s", code: "code", pre: "pre",
  blockquote: "blockquote", expandable_blockquote: "blockquote",
};
const BLOCKS = ["pre", "blockquote", "expandable_blockquote"];
// Telegram finds these in plain text by itself.
const DETECTED = /(https?:\/\/[^\s<>"]*[^\s<>".,;:!?)]|(?<![^\s(])\/[a-z]\w{0,31}(?![\w/]))/i;

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

export function link(url, ...children) {
  if (!/^https?:\/\//i.test(url)) return element("span", "inert", ...children);
  return Object.assign(element("a", "", ...children), {href: url, title: url, target: "_blank", rel: "noreferrer"});
}

export function timeOf(seconds, timeStyle = "short") {
  return new Date(seconds * 1000).toLocaleTimeString([], {timeStyle, hourCycle: "h23"});
}

export function renderMessage(message, chat) {
  const bubble = element("div", "bubble");
  if (message.thread_id) bubble.append(element("div", "topic", `Topic ${message.thread_id}`));
  if (message.document) bubble.append(attachment(message, chat));
  // JavaScript strings count UTF-16 units, as entities do.
  const text = element("span", "text", ...formatted(message.text, 0, message.text.length, message.entities, chat));
  text.dir = "auto";
  bubble.append(text, stamp(message));
  const rows = message.buttons.map(row => element("div", "keys", ...row.map(key => button(key, message, chat))));
  return element("div", message.from_bot ? "message" : "message mine", bubble, ...rows);
}

function formatted(text, start, end, entities, chat) {
  const nodes = [];
  let at = start;
  let waiting = entities.map(entity => clipped(entity, start, end)).filter(Boolean);
  while (waiting.length) {
    waiting.sort((a, b) => a.offset - b.offset || b.length - a.length);
    const [outer, ...others] = waiting;
    const stop = outer.offset + outer.length;
    const isBlock = BLOCKS.includes(outer.type);
    const isLiteral = ["code", "pre", "text_link"].includes(outer.type);
    nodes.push(...plain(text.slice(at, outer.offset), chat));
    nodes.push(wrapped(outer, formatted(text, outer.offset, stop, others, isLiteral ? null : chat)));
    // A block ends its own line, so the line break after it would show as a blank one.
    at = isBlock && text[stop] === "\n" && text[stop - 1] !== "\n" ? stop + 1 : stop;
    waiting = others.map(entity => clipped(entity, at, end)).filter(Boolean);
  }
  return [...nodes, ...plain(text.slice(at, end), chat)];
}

function clipped(entity, start, end) {
  const offset = Math.max(entity.offset, start);
  const length = Math.min(entity.offset + entity.length, end) - offset;
  return length > 0 ? {...entity, offset, length} : null;
}

function plain(text, chat) {
  if (!chat) return [text];
  return text.split(DETECTED).map((piece, index) => {
    if (index % 2 === 0) return piece;
    if (!piece.startsWith("/")) return link(piece, piece);
    return Object.assign(element("button", "command", piece), {onclick: () => chat.type(piece)});
  });
}

function wrapped(entity, children) {
  if (entity.type === "text_link") return link(entity.url, ...children);
  const node = element(TAGS[entity.type] ?? "span", entity.type, ...children);
  if (entity.language) node.dataset.language = entity.language;
  if (entity.type === "spoiler") node.onclick = () => node.classList.add("revealed");
  return node;
}

function stamp(message) {
  const node = element("span", "stamp", message.edits ? "edited " : "", timeOf(message.at));
  if (message.silent) node.prepend(Object.assign(element("span", "silent", "🔕 "), {title: "Sent silently"}));
  return node;
}

function attachment(message, chat) {
  const {name, size} = message.document;
  const label = element("span", "", element("strong", "", name),
    element("small", "", size < 1024 ? `${size} B` : `${(size / 1024).toFixed(1)} KB`));
  const node = element("a", "document", element("span", "disc", "↓"), label);
  node.href = chat.documentUrl(message.message_id);
  return node;
}

function button(key, message, chat) {
  const node = key.url ? link(key.url, key.text) : element("button", "", key.text);
  node.classList.add("key");
  if (key.url) return node;
  node.disabled = !key.callback_data;
  node.onclick = () => chat.press(key.callback_data, message.message_id);
  return node;
}
