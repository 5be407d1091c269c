// One chat, drawn as a phone. It is updated in place, so that a draft and the scroll position survive.

import {element, renderMessage} from "./message.js";

const TOAST_MS = 3000;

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
    this.part("form").onsubmit = event => {
      event.preventDefault();
      const input = this.part("input");
      if (input.value.trim()) this.type(input.value);
      input.value = "";
    };
  }

  part(selector) {
    return this.node.querySelector(selector);
  }

  type(text) {
    this.act("type", {text});
  }

  press(data, messageId) {
    this.act("press_data", {data, message_id: messageId});
  }

  documentUrl(messageId) {
    return `/sandbox/document?bot=${this.botId}&chat_id=${this.id}&message_id=${messageId}`;
  }

  update(chat) {
    const isPrivate = chat.type === "private";
    const [shut, open] = isPrivate ? ["Block bot", "Unblock"] : ["Remove bot", "Add bot"];
    const closed = isPrivate ? "Bot blocked" : "Bot removed";
    const usual = chat.upgraded_to ? `upgraded to ${chat.upgraded_to}` : `${isPrivate ? "chat" : "group"} ${chat.id}`;
    this.shutOut = chat.shut_out;
    this.node.classList.toggle("shut", chat.shut_out);
    this.node.classList.toggle("typing", chat.typing);
    setText(this.part("h3"), chat.title);
    setText(this.part(".avatar"), [...chat.title][0].toUpperCase());
    setText(this.part(".status"), chat.shut_out ? closed : chat.typing ? "typing…" : usual);
    setText(this.part(".access"), chat.shut_out ? open : shut);
    this.part("input").placeholder = chat.shut_out ? closed : "Message or /command";
    for (const control of this.part("form").elements) control.disabled = chat.shut_out;
    if (chat.revision !== this.revision) this.drawMessages(chat);
    if (chat.toast && chat.toast[0] !== this.lastToast) this.showToast(...chat.toast);
  }

  drawMessages(chat) {
    const list = this.part(".messages");
    const following = list.scrollHeight - list.scrollTop - list.clientHeight < 60;
    const nodes = chat.earlier ? [element("p", "note", `${chat.earlier} earlier messages`)] : [];
    let lastDay;
    for (const message of chat.messages) {
      const day = new Date(message.at * 1000).toLocaleDateString([], {month: "long", day: "numeric"});
      if (day !== lastDay) nodes.push(element("p", "note", day));
      lastDay = day;
      if (message.text || message.document) nodes.push(renderMessage(message, this));
    }
    list.replaceChildren(...(nodes.length ? nodes : [element("p", "note", "No messages yet")]));
    if (following) list.scrollTop = list.scrollHeight;
    this.revision = chat.revision;
  }

  showToast(id, text) {
    const toast = Object.assign(this.part(".toast"), {textContent: text, hidden: false});
    this.lastToast = id;
    clearTimeout(this.toastTimer);
    this.toastTimer = setTimeout(() => { toast.hidden = true; }, TOAST_MS);
  }
}

// Rewriting equal text would clear the reader's selection at every refresh.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}
