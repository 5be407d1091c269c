// One message as DOM nodes. Text only ever becomes text nodes, so it cannot become markup.

import {renderButton} from "./buttons.js";
import {renderContent} from "./contents.js";
import {element, link, timeOf} from "./dom.js";
import {renderFiles} from "./files.js";

const TAGS = {
  bold: "strong", italic: "em", underline: "u", strikethrough: "s", code: "code", pre: "pre",
  blockquote: "blockquote", expandable_blockquote: "blockquote",
};
const BLOCKS = ["pre", "blockquote", "expandable_blockquote"];
// Telegram finds these in plain text by itself.
const DETECTED = /(https?:\/\/[^\s<>"]*[^\s<>".,;:!?)]|(?<![^\s(])\/[a-z]\w{0,31}(?:@\w+)?(?![\w/]))/i;

// `messages` is one message, or the items of an album, which share a bubble.
export function renderMessage(messages, chat) {
  const [first] = messages;
  const bubble = element("div", "bubble");
  if (first.thread_id) bubble.append(element("div", "topic", `Topic ${first.thread_id}`));
  if (first.receiver_id) bubble.append(element("div", "topic", `Only user ${first.receiver_id} sees this`));
  if (first.forward_origin) bubble.append(element("div", "topic", `Forwarded from ${nameOf(first.forward_origin)}`));
  if (first.reply_to) bubble.append(element("div", "quoted", chat.quotedBy(first)));
  if (first.external_reply) {
    bubble.append(element("div", "quoted", first.quote ?? `A message of ${nameOf(first.external_reply.origin)}`));
  }
  const texts = messages.filter(({text, type}) => text && type !== "rich_message").map(each => words(each, chat));
  bubble.append(...renderFiles(messages, chat), ...renderContent(first, chat), ...texts);
  if (first.reaction) bubble.append(element("span", "reaction", first.reaction));
  bubble.append(stamp({...first, edits: messages.some(m => m.edits), pinned: messages.some(m => m.pinned)}));
  const reply = Object.assign(element("button", "reply"), {ariaLabel: "Reply", title: "Reply"});
  // Pressing a button would clear the selection, which is the part to quote.
  Object.assign(reply, {onmousedown: event => event.preventDefault(), onclick: () => chat.replyTo(first)});
  if (first.message_id) bubble.append(reply);
  const rows = messages.flatMap(message => message.buttons.map(
    row => element("div", "keys", ...row.map(key => renderButton(key, message, chat)))));
  return element("div", first.from_bot ? "message" : "message mine", bubble, ...rows);
}

// What the bot is writing. An empty draft shows that it is thinking.
export function renderDraft(draft, chat) {
  const parts = draft.type === "rich_message" ? renderContent(draft, chat) : [words(draft, chat)];
  return element("div", "message draft", element("div", "bubble", ...(draft.text ? parts : ["Thinking…"])));
}

function nameOf({sender_user: user, chat}) {
  return user?.first_name ?? chat.title;
}

function words({text, entities}, chat) {
  // JavaScript strings count UTF-16 units, as entities do.
  return Object.assign(element("span", "text", ...formatted(text, 0, text.length, entities, chat)), {dir: "auto"});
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
  const node = element("span", "stamp", message.pinned ? "pinned " : "", message.edits ? "edited " : "",
    timeOf(message.at));
  if (message.silent) node.prepend(Object.assign(element("span", "silent", "🔕 "), {title: "Sent silently"}));
  return node;
}
