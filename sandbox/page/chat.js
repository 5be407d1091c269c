// One chat, drawn as a phone. It is updated in place, so that a draft and the scroll position survive.

import {summary} from "./contents.js";
import {element, setText} from "./dom.js";
import {renderDraft, renderMessage} from "./message.js";

const TOAST_MS = 3000;
const LINE_BREAK = "⏎";
const LANGUAGES = ["en", "de", "de-AT", "es", "pt", "pt-BR", "ru", "fr", "ja", ""];

export class Phone {
  constructor(chat, botId, act) {
    this.id = chat.id;
    this.botId = botId;
    this.act = (action, fields) => act(action, {chat_id: chat.id, ...fields});
    this.lastToast = chat.toast?.[0];
    this.node = document.getElementById("phone").content.firstElementChild.cloneNode(true);
    this.node.dataset.chat = chat.id;
    this.part(".avatar").style.setProperty("--hue", (Math.abs(chat.id) * 67) % 360);
    this.part(".access").onclick = () => this.act(this.shutOut ? "unblock" : "block");
    this.drawn = new Map();
    this.part("datalist").id = `commands-${botId}-${chat.id}`;
    this.part("input").setAttribute("list", this.part("datalist").id);
    this.part(".toast").onclick = () => { this.part(".toast").hidden = true; };
    this.part("select").onchange = ({target}) => {
      act("set_language", {user_id: chat.user_id, language_code: target.value});
    };
    this.part("form").onsubmit = event => {
      event.preventDefault();
      const input = this.part("input");
      if (input.value.trim()) this.act("type", {...withLinks(this.takeText()), ...this.reply});
      this.replyTo(null);
    };
    // The box has one line, and would turn a paste's line breaks into spaces.
    this.part("input").onpaste = event => {
      const text = event.clipboardData.getData("text");
      if (!text.includes("\n")) return;
      event.preventDefault();
      const {target} = event;
      target.setRangeText(text.replace(/\r?\n/g, LINE_BREAK), target.selectionStart, target.selectionEnd, "end");
    };
    this.part(".replying").onclick = () => this.replyTo(null);
    this.picker = Object.assign(element("input"), {type: "file", multiple: true, onchange: () => this.sendFiles()});
    this.part(".attach").onclick = () => this.picker.click();
  }

  takeText() {
    const text = this.part("input").value.replaceAll(LINE_BREAK, "\n");
    this.part("input").value = "";
    return text;
  }

  replyTo(message) {
    const chosen = String(getSelection());
    const quote = chosen && message?.text.includes(chosen) ? chosen : null;
    this.reply = message && {reply_to: message.message_id, quote};
    Object.assign(this.part(".replying"), {textContent: message ? `↩ ${quote ?? summary(message)}` : "", hidden: !message});
    if (message) this.part("input").focus();
  }

  quotedBy({reply_to: id, quote}) {
    const answered = this.messages.find(each => each.message_id === id && !each.deleted);
    return quote ?? (answered ? summary(answered) : "A message");
  }

  async sendFiles() {
    const chosen = [...this.picker.files];
    const files = Object.fromEntries(await Promise.all(chosen.map(async file => [file.name, await base64(file)])));
    this.picker.value = "";
    const arePhotos = chosen.every(({type}) => ["image/png", "image/jpeg"].includes(type));
    if (chosen.length) this.act("send_files", {files, caption: this.takeText(), as_photos: arePhotos});
  }

  part(selector) {
    return this.node.querySelector(selector);
  }

  moveAfter(node) {
    const {scrollTop} = this.part(".messages");
    node.after(this.node);
    this.part(".messages").scrollTop = scrollTop;
  }

  type(text) {
    this.act("type", {text});
  }

  press(data, messageId) {
    this.act("press_data", {data, message_id: messageId});
  }

  // The file's id is there for the browser, which would keep showing a photo that an edit has replaced.
  fileUrl(type, message) {
    const query = {bot: this.botId, chat_id: this.id, message_id: message.message_id, file: message[type].file_id};
    return `/sandbox/${type}?${new URLSearchParams(query)}`;
  }

  update(chat) {
    const isPrivate = chat.type === "private";
    const [shut, open] = isPrivate ? ["Block bot", "Unblock"] : ["Remove bot", "Add bot"];
    const closed = isPrivate ? "Bot blocked" : "Bot removed";
    this.shutOut = chat.shut_out;
    this.node.classList.toggle("shut", chat.shut_out);
    this.node.classList.toggle("typing", chat.typing);
    setText(this.part("h3"), chat.title);
    setText(this.part(".avatar"), [...chat.title][0].toUpperCase());
    setText(this.part(".status"), chat.shut_out ? closed : chat.typing ? "typing…" : description(chat));
    this.part(".status").title = `${chat.type} ${chat.id}`;
    setText(this.part(".access"), chat.shut_out ? open : shut);
    this.part("input").placeholder = chat.shut_out ? closed : "Message";
    for (const control of this.node.querySelectorAll("form input, form button")) control.disabled = chat.shut_out;
    this.drawLanguage(chat);
    this.part(".pin").hidden = !chat.pin;
    setText(this.part(".pin span"), chat.pin ? summary(chat.pin) : "");
    // A draft expires with no change to the chat.
    const revision = JSON.stringify([chat.revision, chat.draft]);
    if (revision !== this.revision) this.drawMessages(chat);
    this.revision = revision;
    const waiting = chat.awaits_answer && `${chat.press.message_id}/${chat.press.data}`;
    for (const key of this.node.querySelectorAll(".key")) key.ariaBusy = key.dataset.press === waiting;
    if (chat.toast && chat.toast[0] !== this.lastToast) this.showToast(...chat.toast);
  }

  drawLanguage({language, commands}) {
    const key = JSON.stringify([language, commands]);
    if (key === this.languageKey) return;
    this.languageKey = key;
    const codes = [...new Set([...LANGUAGES, language])];
    this.part("select").replaceChildren(...codes.map(code => new Option(code || "none", code)));
    this.part("select").value = language;
    this.part("datalist").replaceChildren(...commands.map(each => new Option(each.description, `/${each.command}`)));
  }

  drawMessages(chat) {
    this.messages = chat.messages;
    const list = this.part(".messages");
    const following = list.scrollHeight - list.scrollTop - list.clientHeight < 60;
    const nodes = chat.earlier ? [element("p", "note", `${chat.earlier} earlier messages`)] : [];
    let lastDay;
    const drawn = new Map();
    for (const group of grouped(chat.messages)) {
      const [message] = group;
      const day = new Date(message.at * 1000).toLocaleDateString([], {month: "long", day: "numeric"});
      if (day !== lastDay) nodes.push(element("p", "note", day));
      lastDay = day;
      // Unchanged messages keep their nodes, so that photos do not load again.
      const key = JSON.stringify(group);
      drawn.set(key, this.drawn.get(key) ?? this.render(group));
      nodes.push(drawn.get(key));
    }
    if (chat.draft) nodes.push(renderDraft(chat.draft, this));
    this.drawn = drawn;
    list.replaceChildren(...(nodes.length ? nodes : [element("p", "note", "No messages yet")]));
    if (following) list.scrollTop = list.scrollHeight;
  }

  render(group) {
    if (group[0].deleted) return gap(group.length);
    return group[0].type === "pinned_message" ? element("p", "note", "The bot pinned a message") : renderMessage(group, this);
  }

  showToast(id, text, isAlert) {
    const toast = Object.assign(this.part(".toast"), {textContent: text, hidden: false});
    this.lastToast = id;
    clearTimeout(this.toastTimer);
    toast.classList.toggle("alert", isAlert);
    if (!isAlert) this.toastTimer = setTimeout(() => { toast.hidden = true; }, TOAST_MS);
  }
}

// The page has no menu for formatting, so a link is written as [label](https://…).
function withLinks(written) {
  const links = {};
  const text = written.replace(/\[([^[\]]+)\]\((https?:[^\s)]+)\)/g, (_, label, url) => {
    links[label] = url;
    return label;
  });
  return {text, links};
}

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), {onerror: reject});
    reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
    reader.readAsDataURL(file);
  });
}

function description({id, type, username, upgraded_to: upgraded, can_post: canPost}) {
  if (upgraded) return `upgraded to ${upgraded}`;
  if (!canPost) return "Bot may not post";
  const kind = {private: "chat", channel: "channel"}[type] ?? "group";
  return `${kind} ${username && id < 0 ? `@${username}` : id}`;
}

// The items of an album go together, and so do deleted messages that follow each other.
function grouped(messages) {
  const groups = [];
  const kindOf = message => message.deleted ? "deleted" : message.album;
  for (const message of messages.filter(({text, type}) => text || type !== "text")) {
    const last = groups.at(-1);
    if (last && kindOf(message) && kindOf(message) === kindOf(last[0])) last.push(message);
    else groups.push([message]);
  }
  return groups;
}

function gap(count) {
  return element("p", "deleted", count === 1 ? "Message deleted" : `${count} messages deleted`);
}
