// What every part of the page builds its nodes with.

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

export function link(url, ...children) {
  if (!/^https?:\/\//i.test(url)) return element("span", "inert", ...children);
  return Object.assign(element("a", "", ...children), {href: url, title: url, target: "_blank", rel: "noreferrer"});
}

export function timeOf(seconds, timeStyle = "short") {
  return new Date(seconds * 1000).toLocaleTimeString([], {timeStyle, hourCycle: "h23"});
}

// Rewriting equal text would clear the reader's selection at every refresh.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}
