// Files of every type. One that was sent by URL is shown as its link, since the sandbox fetches nothing.

import {card, labelOf} from "./contents.js";
import {element, link} from "./dom.js";

const SYMBOLS = {video: "▶", animation: "▶", video_note: "▶", audio: "♪", voice: "♪", sticker: "★"};

export function renderFiles(messages, chat) {
  const photos = messages.filter(message => message.photo).map(message => photo(message, chat));
  const others = messages.filter(message => message.document).map(message => attachment(message, chat));
  return photos.length ? [element("div", "photos", ...photos), ...others] : others;
}

function photo(message, chat) {
  const {name, url, width, height} = message.photo;
  if (url) return link(url, element("span", "remote", element("b", "", "Photo by URL"), element("small", "", url)));
  const src = chat.fileUrl("photo", message);
  // Its size is stated, so that the chat does not jump when it has loaded.
  const image = Object.assign(element("img"), {src, alt: name, width, height});
  return Object.assign(element("a", "", image), {href: src, target: "_blank"});
}

// Nothing is played, since the bytes may be anything. A click downloads them.
function attachment(message, chat) {
  const {name, size, url, duration, performer, title, emoji} = message.document;
  const kind = message.type !== "document" && labelOf(message.type);
  const length = duration && `${Math.floor(duration / 60)}:${String(duration % 60).padStart(2, "0")}`;
  const note = [kind, emoji, length, url ? "By URL" : sizeOf(size)].filter(Boolean).join(" · ");
  const heading = [performer, title].filter(Boolean).join(" – ") || name;
  const parts = card(SYMBOLS[message.type] ?? (url ? "↗" : "↓"), heading, note);
  const href = chat.fileUrl("document", message);
  const node = url ? link(url, ...parts) : Object.assign(element("a", "", ...parts), {href});
  node.classList.add("document");
  return node;
}

function sizeOf(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)} KB` : `${(bytes / 1024 ** 2).toFixed(1)} MB`;
}
