// A button of an inline keyboard or of a rich message.

import {element, link} from "./dom.js";

export function renderButton(key, message, chat) {
  const node = key.url ? link(key.url, key.text) : element("button", "", key.text);
  node.classList.add("key");
  if (key.url) return node;
  node.dataset.press = `${message.message_id}/${key.callback_data}`;
  node.disabled = !key.callback_data;
  node.onclick = () => chat.press(key.callback_data, message.message_id);
  return node;
}
