"""Downloads over HTTP and HTTPS alone, with every certificate verified. No error holds any part of an address."""

import ssl
import string
import urllib.request
from contextlib import suppress
from http import HTTPStatus
from http.client import HTTPException
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit

TLS_HINT = " (if the camera signs its own certificate, name that file in SSL_CERT_FILE)"
MAX_BYTES = 2**28  # in one response, which is held in memory


class MissingError(ConnectionError):
    """The server says that it has no such thing."""


class Fetcher:
    """Follows redirections, keeps cookies, and gives an address's password to that address's server alone."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._passwords = urllib.request.HTTPPasswordMgrWithDefaultRealm()
        self._digest = urllib.request.HTTPDigestAuthHandler(self._passwords)
        self._opener = urllib.request.OpenerDirector()  # `build_opener` would read local files too
        self._opener.addheaders = [("User-Agent", "vidstate")]
        trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Python 3.13's default refuses many a camera's own certificate
        trust.load_default_certs()
        for handler in (
            urllib.request.ProxyHandler(),
            urllib.request.UnknownHandler(),
            urllib.request.HTTPHandler(),
            urllib.request.HTTPSHandler(context=trust),
            urllib.request.HTTPCookieProcessor(),
            urllib.request.HTTPRedirectHandler(),
            urllib.request.HTTPBasicAuthHandler(self._passwords),
            self._digest,
            urllib.request.HTTPDefaultErrorHandler(),
            urllib.request.HTTPErrorProcessor(),
        ):
            self._opener.add_handler(handler)

    def get(self, url: str, part: range | None = None) -> tuple[bytes, str]:
        """The content, or a `part` of its bytes, and its address after any redirection. Raises ConnectionError."""
        try:
            return self._download(url, part)
        except HTTPError as error:
            error.close()
            is_missing = error.code in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)
            raise (MissingError if is_missing else ConnectionError)(_status(error.code)) from None
        except (OSError, HTTPException, ValueError) as error:
            raise ConnectionError(self._explain(error)) from None

    def _download(self, url: str, part: range | None) -> tuple[bytes, str]:
        headers = {"Range": f"bytes={part.start}-{part.stop - 1}"} if part else {}
        request = urllib.request.Request(self._without_password(url), headers=headers)
        self._digest.reset_retry_count()  # any failed request counts as a wrong password, and six lock it for good
        with self._opener.open(request, timeout=self._timeout) as response:
            content = response.read(MAX_BYTES)
            if len(content) == MAX_BYTES:
                raise OSError(0, f"a playlist or a segment is over {MAX_BYTES >> 20} MiB")
            if response.length:
                raise OSError(0, "a response was cut short")
            if part and response.status != HTTPStatus.PARTIAL_CONTENT:
                content = content[part.start : part.stop]
            return content, response.url

    def _without_password(self, url: str) -> str:
        """The address as urllib takes it. Its password is kept until the server asks."""
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https"):
            raise OSError(0, "its playlist names an address that is neither http nor https")
        host = parts.netloc.rpartition("@")[2]
        if parts.username is not None:
            user, password = unquote(parts.username), unquote(parts.password or "")
            self._passwords.add_password(None, f"{parts.scheme}://{host}", user, password)
        path, query = (quote(text, safe=string.punctuation) for text in (parts.path, parts.query))
        return parts._replace(netloc=host, path=path, query=query).geturl()

    def _explain(self, error: Exception) -> str:
        cause = error.reason if isinstance(error, URLError) else error
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"a certificate is not trusted{TLS_HINT}"
        if isinstance(cause, TimeoutError):
            return stalled(self._timeout)
        return getattr(cause, "strerror", None) or "an address or a response is not valid HTTP"


def stalled(timeout: float) -> str:
    return f"it stalled for {timeout:g} s"


def _status(code: int) -> str:
    """In the standard's words, since the server's own may repeat the address."""
    with suppress(ValueError):
        return f"Server returned {code} {HTTPStatus(code).phrase}"
    return f"Server returned {code}"
