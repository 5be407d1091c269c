worker: tellwell worker
bot: tellwell bot
api: tellwell api
console: tellwell console
alarms: tellwell alarms
