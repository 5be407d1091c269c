// The controls, and the loop that keeps the page in step with the server.

import {Phone} from "./chat.js";
import {element, link, setText, timeOf} from "./dom.js";
import {MAIL_FAULTS, drawMailbox, transactionLine} from "./mail.js";

const REFRESH_MS = 500;
const MAIL = "mail";
const BOT_FAULTS = {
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
// A bot's username, MAIL, or nothing for the first bot. It lives in the address, so that a link can name it.
const tab = () => decodeURIComponent(location.hash.slice(1));
// An id or an @name from ?chat=, which is shown first.
const askedChat = () => new URLSearchParams(location.search).get("chat") ?? "";
let botId = "";
let showsMail = false;
let revoked = false;
let refusing = false;
let latestRefresh = 0;
let actionProblem = "";

async function act(action, fields = {}) {
  try {
    const response = await fetch(`/sandbox/${action}?bot=${botId}`, {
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
  const search = $("search").value.trim();
  const query = new URLSearchParams({bot: tab() === MAIL ? "" : tab(), search, chat: askedChat()});
  const state = await fetch(`/sandbox/state?${query}`).then(response => response.json()).catch(() => null);
  if (turn !== latestRefresh) return;
  const problem = state ? state.error ?? actionProblem : "The sandbox is not answering. Trying again…";
  Object.assign($("problem"), {textContent: problem, hidden: !problem});
  // The address may name a bot of an earlier sandbox on this port.
  if (state?.error && tab()) location.hash = "";
  if (!state?.bot) return;
  botId = state.bot.id;
  showsMail = tab() === MAIL && state.mail !== null;
  document.body.className = showsMail ? "mail" : "bots";
  drawControls(state);
  if (showsMail) drawMail(state.mail);
  else drawBot(state.bot);
}

function drawList(id, items, draw) {
  const key = JSON.stringify(items);
  if (drawn.get(id) !== key) $(id).replaceChildren(...items.map(draw));
  drawn.set(id, key);
}

function drawControls({now, skipped, links, bots, bot, mail}) {
  const {faults} = showsMail ? mail : bot;
  drawList("links", Object.entries(links), ([label, url]) => link(url, label));
  drawTabs([...bots.map(botTab), ...(mail ? [mailTab(mail)] : [])]);
  drawList("fault", Object.keys(showsMail ? MAIL_FAULTS : BOT_FAULTS), label => new Option(label));
  drawList("faults", faults, faultLine);
  $("clear").disabled = !faults.length;
  $("search").placeholder = $("search").ariaLabel = showsMail ? "Find an address" : "Find a chat";
  const day = new Date(now * 1000).toLocaleDateString([], {month: "short", day: "numeric"});
  setText($("clock"), `${day}, ${timeOf(now, "medium")}`);
  setText($("skipped"), skipped ? `${duration(skipped)} ahead` : "");
}

function botTab({id, username, revoked, message_count: count, fault_count: faults}) {
  const trouble = revoked ? "Token revoked" : faults ? "Fault set" : "";
  const current = !showsMail && id === botId;
  return {name: username, title: `@${username}`, note: `Bot · ${counted(count, "message")}`, trouble, current};
}

function mailTab({accepts_connections: open, message_count: count, faults}) {
  const trouble = !open ? "Down" : faults.length ? "Fault set" : "";
  return {name: MAIL, title: "Mailbox", note: `E-mail · ${counted(count, "mail")}`, trouble, current: showsMail};
}

// The tabs are updated in place, since a click is lost when its target is replaced.
function drawTabs(tabs) {
  drawList("tabs", tabs.map(({name, title}) => ({name, title})), ({name, title}) => Object.assign(
    element("a", "tab", element("strong", "", title), element("small", "faint"), element("span", "badge bad")),
    {href: `#${encodeURIComponent(name)}`}));
  tabs.forEach(({note, trouble, current}, index) => {
    const node = $("tabs").children[index];
    node.ariaCurrent = current ? "page" : null;
    setText(node.querySelector("small"), note);
    setText(node.querySelector(".badge"), trouble);
  });
}

function drawBot(bot) {
  revoked = bot.revoked;
  setText($("bot"), `@${bot.username}`);
  setText($("token"), revoked ? "Restore token" : "Revoke token");
  setText($("token-state"), revoked ? "Token revoked" : "Token valid");
  $("token-state").className = revoked ? "badge bad" : "badge good";
  drawList("calls", bot.calls, callLine);
  drawChats(bot);
}

function drawMail(mail) {
  refusing = !mail.accepts_connections;
  setText($("mail-address"), `127.0.0.1:${mail.port}`);
  setText($("port"), refusing ? "Accept connections" : "Refuse connections");
  setText($("port-state"), refusing ? "Down" : "Up");
  $("port-state").className = refusing ? "badge bad" : "badge good";
  drawList("calls", mail.transactions, transactionLine);
  const all = counted(mail.message_count, "mail");
  setText($("count"), mail.messages.length < mail.message_count ? `Showing ${mail.messages.length} of ${all}` : all);
  drawMailbox(mail.messages);
}

function duration(seconds) {
  const parts = [[seconds / 86400, "d"], [seconds / 3600 % 24, "h"], [seconds / 60 % 60, "min"], [seconds % 60, "s"]];
  return parts.filter(([n]) => n >= 1).slice(0, 2).map(([n, unit]) => `${Math.floor(n)} ${unit}`).join(" ");
}

function faultLine({fault, description, method, calls_left: left}) {
  const parts = [description ?? fault, method, left === null ? "until cleared" : `${left} left`];
  return element("li", "", parts.filter(Boolean).join(" · "));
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
  placePhones(bot, shown);
  const missing = askedChat() && bot.asked === null && !$("search").value.trim();
  $("not-yet").hidden = !missing;
  setText($("not-yet"), `This bot has no chat ${askedChat()} yet. It will appear here.`);
  const chats = counted(bot.chat_count, "chat");
  const scope = shown.size < bot.chat_count ? `Showing the latest ${shown.size} of ${chats}` : chats;
  setText($("count"), `${scope} · ${counted(bot.message_count, "message")} delivered`);
  $("empty").hidden = phones.size > 0;
}

// The server lists first the chat that was asked for, or else the latest. The page opens on that one, and a chat
// that is new since then comes to the front too. Others keep their places, so as to stay under the pointer.
function placePhones(bot, shown) {
  const [lead] = bot.chats;
  const isBusy = document.hasFocus() && $("chats").contains(document.activeElement);
  const isOpening = phones.size === 0;
  for (const [key, chat] of [...shown].sort(([, a], [, b]) => Math.abs(a.id) - Math.abs(b.id))) {
    if (!phones.has(key)) {
      const {node} = phones.set(key, new Phone(chat, bot.id, act)).get(key);
      if (isOpening ? chat === lead : !isBusy) $("chats").prepend(node);
      else $("chats").append(node);
    }
    phones.get(key).update(chat);
    phones.get(key).node.classList.toggle("asked", chat.id === bot.asked);
  }
  // The others move, since a phone that is moved loses its focus.
  const asked = phones.get(`${bot.id}/${bot.asked}`)?.node;
  while (asked?.previousSibling) phones.get(`${bot.id}/${asked.previousSibling.dataset.chat}`).moveAfter(asked);
}

async function keepFresh() {
  try {
    if (!document.hidden) await refresh();
  } finally {
    setTimeout(keepFresh, REFRESH_MS);
  }
}

$("cause").onclick = () => {
  const label = $("fault").value;
  const times = Number($("times").value) || null;
  if (showsMail) act("mail/will_answer", {...MAIL_FAULTS[label], times});
  else act("will_answer", {faults: [BOT_FAULTS[label]], times, method: $("method").value || null});
};
$("clear").onclick = () => act(showsMail ? "mail/clear_faults" : "clear_faults");
$("port").onclick = () => act(refusing ? "mail/accept_connections" : "mail/refuse_connections");
$("token").onclick = () => act(revoked ? "restore_token" : "revoke_token");
$("search").oninput = refresh;
window.onhashchange = () => {
  $("search").value = "";
  refresh();
};
for (const button of $("skips").children) {
  button.onclick = () => act("skip", {seconds: Number(button.dataset.seconds)});
}
$("new-chat").onsubmit = event => {
  event.preventDefault();
  const id = new FormData(event.target).get("id");
  history.replaceState(null, "", `?chat=${id}#${tab()}`);
  $("search").value = "";
  act("add_chat", {chat_id: Number(id)});
  event.target.reset();
};
keepFresh();
