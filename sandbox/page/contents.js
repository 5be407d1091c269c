// What a message holds in place of a text or a file: a place, a contact, a poll, a die or a rich message.

import {element} from "./dom.js";
import {renderBlocks} from "./rich.js";

const LABELS = {
  photo: "Photo", document: "Document", video: "Video", animation: "GIF", audio: "Audio", voice: "Voice message",
  sticker: "Sticker", video_note: "Video message", location: "Location", venue: "Venue", contact: "Contact",
  poll: "Poll", dice: "Dice",
};
const RENDERERS = {location, venue, contact, poll, dice, rich_message: renderBlocks};

export function renderContent(message, chat) {
  const render = RENDERERS[message.type];
  return render ? [render(message.content[message.type], message, chat)] : [];
}

// One line, for a reply or a pin.
export function summary({text, type, content}) {
  return text || content.poll?.question || content.venue?.title || LABELS[type] || "A message";
}

export function labelOf(type) {
  return LABELS[type];
}

export function card(symbol, title, ...notes) {
  const lines = notes.filter(Boolean).map(note => element("small", "", note));
  return [element("span", "disc", symbol), element("span", "", element("strong", "", title), ...lines)];
}

// There is no map, since the page loads nothing from elsewhere.
function location({latitude, longitude, live_period: isLive}) {
  return element("div", "card", ...card("◉", isLive ? "Live location" : "Location", `${latitude}, ${longitude}`));
}

function venue({title, address, location: {latitude, longitude}}) {
  return element("div", "card", ...card("◉", title, address, `${latitude}, ${longitude}`));
}

function contact({first_name: first, last_name: last = "", phone_number: number}) {
  return element("div", "card", ...card([...first][0].toUpperCase(), `${first} ${last}`.trim(), number));
}

function poll({question, options, type, is_closed: isClosed, is_anonymous: isAnonymous, correct_option_ids: correct}) {
  const kind = `${isAnonymous ? "Anonymous" : "Public"} ${type === "quiz" ? "quiz" : "poll"}`;
  const answers = options.map(({text}, index) => element("li", correct?.includes(index) ? "correct" : "", text));
  return element("div", "poll", element("strong", "", question),
    element("small", "", isClosed ? `${kind} · closed` : kind), element("ul", "", ...answers));
}

function dice({emoji, value}) {
  return element("div", "card", ...card(emoji, `Threw ${value}`));
}
