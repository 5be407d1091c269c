// An application in TypeScript. test_typescript.py generates its types, compiles it and runs it against the API.
import createClient from "openapi-fetch";
import type { components, paths, webhooks } from "./tellwell.js";

type Change = components["schemas"]["Change"];
type Posted = webhooks["change"]["post"]["requestBody"]["content"]["application/json"];

function ok<T>({ data, error }: { data?: T; error?: components["schemas"]["Error"] }): T {
  if (data === undefined) throw new Error(error?.error.message);
  return data;
}

function describe(change: Change): string {
  switch (change.type) {
    case "notification.sent":
    case "notification.failed":
      return `${change.data.id.toFixed()} ${change.data.reason.toUpperCase()}`;
    case "action.answered":
      return `${change.data.recipient} chose ${change.data.choice.trim()}`;
    case "alert.silenced":
      return new Date(change.data.until).toISOString();
    case "recipient.changed":
      return `${change.data.recipient}: ${change.data.fields.join()} ${change.data.values.locale}`;
    default:
      return change.type;
  }
}

export const receive = (body: Posted): string => describe(body);

const connect = (baseUrl: string, key: string) =>
  createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${key}` } });

const ada = { path: { id: "ada" } };
const event = { key: "paid", kind: "message", recipients: ["ada"], data: { text: "Order 7 is paid." } };

export async function main(url: string, key: string) {
  const api = connect(url, key);
  ok(await api.PUT("/recipients/{id}", { params: ada, body: { chat_id: 1001, locale: "de" } }));
  const file = ok(
    await api.POST("/files", {
      params: { query: { name: "ticket.bin" } },
      body: new Blob([new Uint8Array([0, 255, 7])]),
      bodySerializer: (bytes) => bytes,
      headers: { "Content-Type": "application/octet-stream" },
    }),
  );
  const preview = ok(await api.POST("/events/preview", { body: event }));
  const published = ok(await api.POST("/events", { body: event }));
  ok(
    await api.POST("/events", {
      body: {
        ...event,
        key: "seat",
        translations: { de: { text: "Ein Platz ist frei." } },
        attachments: [{ type: "document", file: file.id }],
        action: { id: "seat", choices: [{ id: "yes", label: "Yes", closes: true }] },
        then: [{ after: "10m", data: { text: "It is still free." } }],
      },
    }),
  );
  ok(await api.POST("/events/batch", { body: { events: [{ ...event, key: "again" }] } }));
  ok(await api.PUT("/actions/{id}", { params: { path: { id: "seat" } }, body: { available: false } }));
  ok(await api.POST("/events/{key}/withdraw", { params: { path: { key: "again" } } }));
  ok(await api.PUT("/audiences/{name}", { params: { path: { name: "club" } }, body: { label: "The club" } }));
  ok(
    await api.PUT("/schedules/{name}", {
      params: { path: { name: "weekly" } },
      body: { cron: "0 8 * * mon", timezone: "UTC", event: { kind: "message", audiences: ["club"], data: event.data } },
    }),
  );
  ok(await api.POST("/feeds", { body: { subject: "pull-12", recipients: ["ada"], items: [] } }));
  ok(await api.POST("/recipients/{id}/inbox/read", { params: ada, body: { ids: [] } }));
  const id = published.notifications[0].id;
  const status = ok(await api.GET("/notifications/{id}", { params: { path: { id } } }));
  const inbox = ok(await api.GET("/recipients/{id}/inbox", { params: { ...ada, query: { limit: 10 } } }));
  const changes = ok(await api.GET("/changes", { params: { query: { wait: 0 } } }));
  const refused = await api.POST("/events", { body: { ...event, key: "none", recipients: [] } });
  return {
    size: file.size,
    preview: preview.messages[0].text,
    state: status.state,
    text: inbox.items[0].data.text,
    changes: changes.items.map(describe),
    refused: refused.error?.error.field,
  };
}

// These need a bot, so they are only compiled.
export async function withABot(api: ReturnType<typeof connect>) {
  await api.PUT("/bots/{name}", { params: { path: { name: "club" } }, body: { token: "1:a" } });
  await api.POST("/recipients/{id}/link", { params: ada, body: { expires_in: 600 } });
  await api.POST("/updates", { body: { update_id: 1, message: { text: "/start" } } });
}

// tsc fails if it accepts any of these.
export async function mistakes(api: ReturnType<typeof connect>, change: Change, posted: Posted) {
  // @ts-expect-error: an event needs a key
  await api.POST("/events", { body: { kind: "message", recipients: ["ada"] } });
  // @ts-expect-error: recipients are a list
  await api.POST("/events", { body: { ...event, recipients: "ada" } });
  // @ts-expect-error: data is an object
  await api.POST("/events", { body: { ...event, data: "Hello" } });
  // @ts-expect-error: there is no such preference
  await api.PUT("/recipients/{id}", { params: ada, body: { preference: "loud" } });
  // @ts-expect-error: there is no such state
  await api.GET("/notifications", { params: { query: { state: "lost" } } });
  // @ts-expect-error: there is no such route
  await api.GET("/event");
  // @ts-expect-error: not every change has a recipient
  change.data.recipient;
  // @ts-expect-error: there is no such type
  change.type === "notification.lost";
  // @ts-expect-error: only an answer has a choice
  if (posted.type === "notification.sent") posted.data.choice;
  // @ts-expect-error: it can be null
  if (posted.type === "message.received") posted.data.event_key.trim();
}
