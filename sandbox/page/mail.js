// The mailbox: a list, and the mail that is open.

import {element, link, timeOf} from "./dom.js";

const reply = (at, status, description) => ({at, faults: [{type: "Error", status, description}]});

export const MAIL_FAULTS = {
  "Try again later (451)": reply("rcpt", 451, "4.3.0 Try again later"),
  "No such mailbox (550)": reply("rcpt", 550, "5.1.1 No such mailbox"),
  "Refused as spam (554)": reply("body", 554, "5.7.1 Refused as spam"),
  "Sender not allowed (553)": reply("mail", 553, "5.7.1 Sender not allowed"),
  "Login refused (535)": reply("auth", 535, "5.7.8 Login refused"),
  "Too busy to talk (421)": reply("greeting", 421, "4.3.2 Too busy"),
  "Accept, then never answer": {at: "body", faults: [{type: "NoAnswer"}]},
  "Accept, then drop the connection": {at: "body", faults: [{type: "Disconnect"}]},
  "Drop the connection before the data": {at: "data", faults: [{type: "Disconnect"}]},
};

const $ = id => document.getElementById(id);
let listed = "";
let chosen = null;
let opened = null;

export function transactionLine({phase, recipients, at, status, reply, accepted}) {
  const tone = status === null ? "unsure" : status < 400 ? "good" : "bad";
  const answer = status === null ? `No answer${accepted ? ", but accepted" : ""}` : status < 400 ? "" : reply;
  return element("li", "", element("span", `badge ${tone}`, status ?? "…"),
    element("span", "", phase, element("span", "faint", ` ${recipients.join(", ")}`)),
    element("span", "faint", timeOf(at, "medium")), answer ? element("small", "", answer) : "");
}

// The newest mail is open until the reader chooses one.
export function drawMailbox(mails) {
  $("no-mail").hidden = mails.length > 0;
  $("mailbox").hidden = !mails.length;
  const key = JSON.stringify(mails);
  if (key !== listed) $("mails").replaceChildren(...mails.map(row));
  listed = key;
  if (mails.length) open(chosen ?? mails[0].number);
}

function row({number, recipients, subject, at}) {
  const button = element("button", "", element("strong", "", recipients.join(", ")),
    element("small", "faint", timeOf(at)), element("span", "", subject || "No subject"));
  button.dataset.number = number;
  button.onclick = () => open(chosen = number);
  return element("li", "", button);
}

async function open(number) {
  for (const button of $("mails").querySelectorAll("button")) {
    button.ariaCurrent = Number(button.dataset.number) === number ? "true" : null;
  }
  if (opened === number) return;
  opened = number;
  const mail = await fetch(`/sandbox/mail/messages/${number}`).then(response => response.json()).catch(() => null);
  if (opened !== number) return;
  if (mail?.number) drawOpen(mail);
  else opened = chosen = null;
}

function drawOpen(mail) {
  const views = [
    mail.html !== null && ["HTML", frame(mail.number)],
    mail.text !== null && ["Plain text", element("pre", "", mail.text)],
    ["Headers", element("pre", "", mail.headers.map(([name, value]) => `${name}: ${value}`).join("\n"))],
  ].filter(Boolean);
  const buttons = views.map(([label], index) => Object.assign(element("button", "", label), {onclick: () => show(index)}));
  const show = shown => views.forEach(([, node], index) => {
    node.hidden = index !== shown;
    buttons[index].ariaPressed = index === shown;
  });
  show(0);
  const from = mail.headers.find(([name]) => name.toLowerCase() === "from")?.[1] ?? mail.sender;
  $("mail").replaceChildren(
    element("header", "",
      Object.assign(element("h3", "", mail.subject || "No subject"), {dir: "auto"}),
      element("p", "faint", `From ${from} to ${mail.recipients.join(", ")}`),
      element("div", "spread", element("div", "views", ...buttons),
        mail.unsubscribe_url ? link(mail.unsubscribe_url, "Unsubscribe") : "")),
    ...views.map(([, node]) => node));
}

function frame(number) {
  return Object.assign(element("iframe"), {
    title: "The mail", sandbox: "allow-popups allow-popups-to-escape-sandbox",
    src: `/sandbox/mail/messages/${number}/html`,
  });
}
