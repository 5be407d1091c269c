// The controls, and the loop that keeps the page in step with the server.

import {Phone, setText} from "./chat.js";
import {element, link, timeOf} from "./message.js";

const REFRESH_MS = 500;
const FAULTS = {
  "Server error (500)": {type: "ServerError"},
  "Flood control: wait 45 s (429)": {type: "Flood", seconds: 45},
  "Flood control: wait 90 min (429)": {type: "Flood", seconds: 5400},
  "Deliver, then never answer": {type: "NoAnswer"},
  "Deliver, then drop the connection": {type: "Disconnect"},
  "Drop the connection, deliver nothing": {type: "Disconnect", accept: false},
  "A proxy's error page (502)": {type: "HtmlError"},
  "Formatting refused (400)": {
    type: "Error", status: 400,
    description: "Bad Request: can't parse entities: Can't find end of Bold entity at byte offset 0",
  },
};

const $ = id => document.getElementById(id);
const phones = new Map();
const drawn = new Map();
let revoked = false;
let latestRefresh = 0;
let actionProblem = "";

async function act(action, fields = {}) {
  try {
    const response = await fetch(`/sandbox/${action}?bot=${$("bot").value}`, {
      method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(fields),
    });
    actionProblem = response.ok ? "" : (await response.json()).error;
  } catch {
    actionProblem = "That did not go through. Try again.";
  }
  await refresh();
}

async function refresh() {
  const turn = ++latestRefresh;
  const query = new URLSearchParams({bot: $("bot").value, search: $("search").value.trim()});
  const state = await fetch(`/sandbox/state?${query}`).then(response => response.json()).catch(() => null);
  if (turn !== latestRefresh) return;
  const problem = state ? state.error ?? actionProblem : "The sandbox is not answering. Trying again…";
  Object.assign($("problem"), {textContent: problem, hidden: !problem});
  if (!state?.bot) return;
  drawControls(state);
  drawChats(state.bot);
}

function drawList(id, items, draw) {
  const key = JSON.stringify(items);
  if (drawn.get(id) !== key) $(id).replaceChildren(...items.map(draw));
  drawn.set(id, key);
}

function drawControls({now, skipped, links, bots, bot}) {
  revoked = bot.revoked;
  drawList("links", Object.entries(links), ([label, url]) => link(url, label));
  drawList("bot", bots, ({id, username}) => new Option(`@${username}`, id, false, id === bot.id));
  drawList("commands", bot.commands, ({command, description}) => new Option(description, `/${command}`));
  drawList("faults", bot.faults, faultLine);
  drawList("calls", bot.calls, callLine);
  setText($("token"), revoked ? "Restore token" : "Revoke token");
  setText($("token-state"), revoked ? "Token revoked" : "Token valid");
  $("token-state").className = revoked ? "badge bad" : "badge good";
  $("clear").disabled = !bot.faults.length;
  const day = new Date(now * 1000).toLocaleDateString([], {month: "short", day: "numeric"});
  setText($("clock"), `${day}, ${timeOf(now, "medium")}`);
  setText($("skipped"), skipped ? `${duration(skipped)} ahead` : "");
}

function duration(seconds) {
  const parts = [[seconds / 86400, "d"], [seconds / 3600 % 24, "h"], [seconds / 60 % 60, "min"], [seconds % 60, "s"]];
  return parts.filter(([n]) => n >= 1).slice(0, 2).map(([n, unit]) => `${Math.floor(n)} ${unit}`).join(" ");
}

function faultLine({fault, description, calls_left: left}) {
  return element("li", "", `${description ?? fault} · ${left === null ? "until cleared" : `${left} left`}`);
}

function callLine({method, chat_id: chat, at, status, description}) {
  const tone = status === null ? "unsure" : status === 200 ? "good" : "bad";
  const detail = status === null ? "No answer" : description;
  return element("li", "", element("span", `badge ${tone}`, status ?? "…"),
    element("span", "", method, element("span", "faint", chat === null ? "" : ` ${chat}`)),
    element("span", "faint", timeOf(at, "medium")), detail ? element("small", "", detail) : "");
}

function counted(count, noun) {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

function drawChats(bot) {
  const shown = new Map(bot.chats.map(chat => [`${bot.id}/${chat.id}`, chat]));
  for (const [key, phone] of phones) {
    const inUse = phone.botId === bot.id && phone.node.contains(document.activeElement);
    if (shown.has(key) || inUse) continue;
    phone.node.remove();
    phones.delete(key);
  }
  // A phone keeps its place once shown: moving it would pull it from under the pointer.
  for (const [key, chat] of [...shown].sort(([, a], [, b]) => Math.abs(a.id) - Math.abs(b.id))) {
    if (!phones.has(key)) {
      phones.set(key, new Phone(chat, bot.id, act));
      $("chats").append(phones.get(key).node);
    }
    phones.get(key).update(chat);
  }
  const chats = counted(bot.chat_count, "chat");
  const scope = shown.size < bot.chat_count ? `Showing the latest ${shown.size} of ${chats}` : chats;
  setText($("count"), `${scope} · ${counted(bot.message_count, "message")} delivered`);
  $("empty").hidden = phones.size > 0;
}

async function keepFresh() {
  try {
    if (!document.hidden) await refresh();
  } finally {
    setTimeout(keepFresh, REFRESH_MS);
  }
}

$("fault").append(...Object.keys(FAULTS).map(label => new Option(label)));
$("cause").onclick = () => act("will_answer", {faults: [FAULTS[$("fault").value]], times: Number($("times").value) || null});
$("clear").onclick = () => act("clear_faults");
$("token").onclick = () => act(revoked ? "restore_token" : "revoke_token");
$("bot").onchange = $("search").oninput = refresh;
for (const button of $("skips").children) {
  button.onclick = () => act("skip", {seconds: Number(button.dataset.seconds)});
}
$("new-chat").onsubmit = event => {
  event.preventDefault();
  act("add_chat", {chat_id: Number(new FormData(event.target).get("id"))});
  event.target.reset();
};
keepFresh();
