// The day of days.py, in grammY. It prints each part of the day as it comes, and waits for a line in reply.
const { url, token, person, group, chart, grammy } = JSON.parse(process.argv[2]);
const { Api, InlineKeyboard, InputFile } = require(grammy);
const { once } = require("node:events");

async function reach(part) {
  console.log(part);
  await once(process.stdin, "data");
}

async function day(api) {
  const hello = await api.sendMessage(person, "<b>Good</b> morning", { parse_mode: "HTML" });
  await api.sendMessage(person, "Here is the plan", { reply_parameters: { message_id: hello.message_id } });
  await api.sendMessage(group, "Stand-up at nine");
  const lunch = await api.sendMessage(group, "Lunch at noon");
  await api.editMessageText(lunch.chat.id, lunch.message_id, "Lunch at one");

  await reach("outage");
  const progress = await api.sendMessage(person, "0%");
  await api.pinChatMessage(person, progress.message_id);
  for (let percent = 10; percent <= 100; percent += 10) {
    await api.editMessageText(person, progress.message_id, `${percent}%`);
  }
  const photo = await api.sendPhoto(person, new InputFile(Buffer.from(chart, "hex"), "chart.png"), { caption: "Chart" });
  await api.sendPhoto(group, photo.photo.at(-1).file_id, { caption: "The same chart" });
  const video = await api.sendVideo(group, new InputFile(Buffer.from("moving pictures"), "clip.mp4"));
  await api.sendLocation(group, 38.7, -9.1, { reply_parameters: { message_id: video.message_id } });
  const menu = await api.sendMessage(person, "Ship it?", { reply_markup: new InlineKeyboard().text("Yes", "yes") });
  const spam = await api.sendMessage(group, "Buy now");
  await api.forwardMessage(person, group, spam.message_id);
  await api.deleteMessage(group, spam.message_id);

  await reach("restart");
  await api.copyMessage(group, person, progress.message_id);
  await api.editMessageText(person, progress.message_id, "Done");
  await api.unpinChatMessage(person, progress.message_id);
  await api.pinChatMessage(person, photo.message_id);
  await api.editMessageCaption(person, photo.message_id, { caption: "Final chart" });
  await api.sendVideo(person, video.video.file_id);
  const drafts = [await api.sendMessage(person, "Draft 0"), await api.sendMessage(person, "Draft 1")];
  await api.deleteMessages(person, drafts.map((each) => each.message_id));

  await reach("press");
  const update = (await api.getUpdates({ allowed_updates: ["callback_query"] })).at(-1);
  await api.getUpdates({ offset: update.update_id + 1 });
  const { id, message } = update.callback_query;
  await api.answerCallbackQuery(id, { text: "Shipped" });
  const isTheMenu = message.message_id === menu.message_id;
  await api.editMessageText(message.chat.id, message.message_id, `Shipped: ${isTheMenu ? "True" : "False"}`);
  const file = await api.getFile(photo.photo.at(-1).file_id);
  const bytes = await (await fetch(`${url}/file/bot${token}/${file.file_path}`)).arrayBuffer();
  await api.sendMessage(person, `The chart has ${bytes.byteLength} bytes`);
}

day(new Api(token, { apiRoot: url })).then(() => process.exit(0));
