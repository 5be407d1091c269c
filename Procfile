worker: tellwell worker
bot: tellwell bot
api: tellwell api
console: tellwell console
bridge: tellwell bridge
alarms: tellwell alarms
