// Photos and documents. One that was sent by URL is shown as its link, since the sandbox fetches nothing.

import {element, link} from "./dom.js";

export function renderFiles(messages, chat) {
  const photos = messages.filter(message => message.photo).map(message => photo(message, chat));
  if (photos.length) return [element("div", "photos", ...photos)];
  return messages.filter(message => message.document).map(message => attachment(message, chat));
}

function photo(message, chat) {
  const {name, url, width, height} = message.photo;
  if (url) return link(url, element("span", "remote", element("b", "", "Photo by URL"), element("small", "", url)));
  const src = chat.fileUrl("photo", message);
  // Its size is stated, so that the chat does not jump when it has loaded.
  const image = Object.assign(element("img"), {src, alt: name, width, height});
  return Object.assign(element("a", "", image), {href: src, target: "_blank"});
}

function attachment(message, chat) {
  const {name, size, url} = message.document;
  const label = element("span", "", element("strong", "", name), element("small", "", url ? "By URL" : sizeOf(size)));
  const parts = [element("span", "disc", url ? "↗" : "↓"), label];
  const href = chat.fileUrl("document", message);
  const node = url ? link(url, ...parts) : Object.assign(element("a", "", ...parts), {href});
  node.classList.add("document");
  return node;
}

function sizeOf(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)} KB` : `${(bytes / 1024 ** 2).toFixed(1)} MB`;
}
