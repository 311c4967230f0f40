"""TLS is taken to succeed, and bytes pass through it as they are."""

from __future__ import annotations

from typing import Any

from ..loading.libraries import when_imported
from .patching import replace, returning

# What clients ask of a connection once it is secure.
_SESSION = {
    "do_handshake": None,
    "selected_alpn_protocol": None,
    "selected_npn_protocol": None,
    "compression": None,
    "get_channel_binding": None,
    "shared_ciphers": None,
    "version": "TLSv1.3",
    "cipher": ("TLS_AES_256_GCM_SHA384", "TLSv1.3", 256),
    "pending": 0,
}


def _act_secure(connection: Any, context: object, hostname: Any) -> Any:
    name = hostname.decode() if isinstance(hostname, bytes) else hostname
    certificate = {"subjectAltName": (("DNS", name), ("IP Address", "127.0.0.1"))}
    answers = {question: returning(answer) for question, answer in _SESSION.items()}
    replace(
        connection,
        **answers,
        getpeercert=returning(certificate),
        context=context,
        server_hostname=name,
        server_side=False,
    )
    return connection


def _adapt(ssl: Any) -> None:
    class Plain:
        """Stands for an `SSLObject`."""

        def __init__(self, incoming: Any, outgoing: Any) -> None:
            self._incoming = incoming
            self.write = outgoing.write
            self.unwrap = returning(None)

        def read(self, size: int = 1024, buffer: Any = None) -> Any:
            if not self._incoming.pending and not self._incoming.eof:
                raise ssl.SSLWantReadError(ssl.SSL_ERROR_WANT_READ, "The operation did not complete (read)")
            data = self._incoming.read(size)
            if buffer is None:
                return data
            buffer[: len(data)] = data
            return len(data)

    def wrap_socket(
        context: object, sock: Any, *_rest: object, server_hostname: Any = None, **_options: object
    ) -> Any:
        return _act_secure(sock, context, server_hostname)

    def wrap_bio(
        context: object,
        incoming: Any,
        outgoing: Any,
        _side: bool = False,
        server_hostname: Any = None,
        *_rest: object,
        **_options: object,
    ) -> Any:
        return _act_secure(Plain(incoming, outgoing), context, server_hostname)

    certificates = (
        "load_verify_locations",
        "load_default_certs",
        "set_default_verify_paths",
        "load_cert_chain",
    )
    replace(
        ssl.SSLContext,
        wrap_socket=wrap_socket,
        wrap_bio=wrap_bio,
        **dict.fromkeys(certificates, returning(None)),
    )


def install() -> None:
    when_imported("ssl", _adapt)
