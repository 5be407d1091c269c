// A button of an inline keyboard or of a rich message.

import {element, link} from "./dom.js";

export function renderButton(key, message, chat) {
  const url = key.url ?? key.web_app?.url;
  const node = url ? link(url, key.text) : element("button", "", key.text);
  node.classList.add("key");
  if (key.style) node.dataset.style = key.style;
  if (url) return node;
  node.dataset.press = `${message.message_id}/${key.callback_data}`;
  node.disabled = !key.callback_data;
  node.onclick = () => chat.press(key.callback_data, message.message_id);
  return node;
}
