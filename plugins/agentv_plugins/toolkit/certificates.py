"""Whom a connection trusts and who it says it is, and what to say when none vouches."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from agentv_core import TargetError
from agentv_plugins.toolkit.unreachable import causes

if TYPE_CHECKING:
    from ssl import SSLContext

_VARIABLES = ("REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_VERIFY_FAILED = "certificate verify failed"


@dataclass(frozen=True, kw_only=True)
class Tls:
    """One provider's own settings for its connections."""

    authorities: str = ""
    """PEM certificates to trust beside the usual ones."""
    identity: str = field(default="", repr=False)
    """The client's PEM key and certificate."""
    passphrase: str = field(default="", repr=False)
    verify: bool = True
    server_name: str | None = None
    """The name to ask for and to expect in the certificate, in place of the URL's host."""
    ciphers: str | None = None
    min_version: str | None = None
    """Such as `TLSv1.2`."""
    max_version: str | None = None


def ssl_context(env: Mapping[str, str], tls: Tls | None = None) -> SSLContext:
    """Trusts the usual authorities, and those that `env` or else the process's variables name."""
    named = ((name, env.get(name, os.environ.get(name))) for name in _VARIABLES)
    return _context(tuple((name, path) for name, path in named if path), tls)


@cache
def _context(bundles: tuple[tuple[str, str], ...], tls: Tls | None) -> SSLContext:
    import ssl

    import certifi

    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())  # some builds of Python come with none
    for path, name in {path: name for name, path in reversed(bundles)}.items():  # each file once
        try:
            context.load_verify_locations(*((None, path) if os.path.isdir(path) else (path, None)))
        except OSError as error:
            raise TargetError(
                f"{name} names {path}, from which no certificate can be read: {error.strerror}",
                fatal=True,
            ) from None
    if tls:
        _adapt(context, tls)
    return context


def _adapt(context: SSLContext, tls: Tls) -> None:
    import ssl
    from tempfile import TemporaryDirectory

    if not tls.verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if tls.min_version:
        context.minimum_version = ssl.TLSVersion[tls.min_version.replace(".", "_")]
    if tls.max_version:
        context.maximum_version = ssl.TLSVersion[tls.max_version.replace(".", "_")]
    # OpenSSL's list holds only the ciphers of TLS 1.2 and earlier.
    older = [name for name in (tls.ciphers or "").split(":") if name and name[:4] != "TLS_"]
    try:
        problem = "none of the ciphers is known"
        if older:
            context.set_ciphers(":".join(older))
        problem = "the authority's certificate is not PEM"
        if tls.authorities:
            context.load_verify_locations(cadata=tls.authorities.encode("ascii", "ignore").decode())
        problem = "the client's certificate and key are not a PEM pair, or the passphrase is wrong"
        if tls.identity:
            with TemporaryDirectory() as folder:  # `ssl` reads a key only from a file
                (path := Path(folder, "client.pem")).write_text(tls.identity, encoding="utf-8")
                context.load_cert_chain(path, password=lambda: tls.passphrase)
    except (ssl.SSLError, ValueError):
        raise TargetError(problem, fatal=True) from None


def untrusted(error: BaseException) -> TargetError | None:
    """The error to raise, if a certificate that failed verification is behind this one."""
    seen = list(causes(error))
    # Libraries wrap the error in their own, and some keep only its words.
    said = next((str(each) for each in reversed(seen) if _VERIFY_FAILED in str(each)), None)
    if said is None:
        return None
    why = said.partition(_VERIFY_FAILED)[2].partition("(_ssl")[0].strip(" :.")
    if "mismatch" in why:
        advice = "Call the server by a name that its certificate has"
        return TargetError(f"the server's certificate is for another host ({why}). {advice}")
    return TargetError(
        f"the server's certificate is not trusted{f' ({why})' if why else ''}. To trust a private "
        "certificate authority, set REQUESTS_CA_BUNDLE to the path of its PEM file"
    )
