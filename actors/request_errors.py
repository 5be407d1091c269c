"""What a request to the application met, in plain words. An error's own message can quote the URL, so none is used."""

import errno
import socket

import aiohttp


def in_words(error: aiohttp.ClientError | TimeoutError) -> str:
    match error:
        case TimeoutError():
            return "no answer in time"
        case aiohttp.ClientConnectorCertificateError():
            return "its TLS certificate is not trusted"
        case aiohttp.ClientSSLError():
            return "no TLS connection could be made"
        case aiohttp.ClientConnectorError(os_error=socket.gaierror()):
            return "its host name was not found"
        case aiohttp.ClientConnectorError(errno=errno.ECONNREFUSED):
            return "the connection was refused"
        case aiohttp.ClientConnectorError():
            return "no connection could be made"
        case aiohttp.ClientConnectionError():
            return "the connection broke before it had answered"
        case aiohttp.InvalidURL():
            return "its URL is not valid"
        case _:
            return "its answer was not valid HTTP"
