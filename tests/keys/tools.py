"""Tools that call the gateway, each with a key of its own."""

from db.keys import stored_keys

GROUP, OTHER_GROUP = -1005, -1006


class Tool:
    def __init__(self, gateway, name="nas", scopes="send", **limits):
        self.gateway, service = gateway, gateway.service
        body = {"name": name, "scopes": scopes.split(), **limits}
        added = stored_keys.add(service.conn, body, service.settings, actor="test")
        self.secret, self.token = added["secret"], added["bot_token"]

    def call(self, method, **params):
        return self.gateway.http.post(f"{self.gateway.url}/bot{self.token}/{method}", json=params)

    def send(self, chat_id, text="Hello", **params):
        return self.call("sendMessage", chat_id=chat_id, text=text, **params)

    def download(self, path):
        return self.gateway.http.get(f"{self.gateway.url}/file/bot{self.token}/{path}")


def notification_of(response):
    return int(response.headers["Tellwell-Notification"])
