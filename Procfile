worker: tellwell worker
bot: tellwell bot
api: tellwell api
gateway: tellwell gateway
console: tellwell console
bridge: tellwell bridge
alarms: tellwell alarms
