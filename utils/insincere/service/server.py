"""Start and stop the service: the model, the port, the log and the signals."""

import logging
import os
import signal
import socket
import traceback
from ipaddress import ip_address
from pathlib import Path
from types import FrameType
from typing import Any

import uvicorn

from insincere.errors import InputError, quoted
from insincere.inference.saved import load_model
from insincere.progress import say
from insincere.service.app import create_app
from insincere.service.scorer import Scorer
from insincere.service.warm_up import warm_up

SHUTDOWN_SECONDS = 60


def serve(
    model_folder: Path, host: str = "127.0.0.1", port: int = 8000, threshold: float | None = None
) -> None:
    """Answer requests until SIGTERM or Ctrl-C, and then finish those in flight.

    Args:
        model_folder: A model's folder, or its run's.
        host: The address to listen on. On any but a loopback address, other machines can connect.
        port: With 0, any free one.
        threshold: Replaces the model's own.

    Raises:
        InputError: If the model is damaged, or the port cannot be opened.
    """
    with _warmed_scorer(model_folder, threshold) as scorer, _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        config = uvicorn.Config(
            create_app(scorer, trusted_hosts(host, address)),
            ws="none",
            access_log=False,  # a path or a query can hold a text
            log_config=_LOGGING,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        _Server(config, f"Serving {model_folder} at http://{_in_url(address)}:{port}").run([listener])


def trusted_hosts(host: str, address: str) -> list[str]:
    """The Host headers to accept where `host` is bound to `address`. Off the loopback: any, with a warning.

    A web page can point its own name at the loopback (DNS rebinding), but must then send that name.
    """
    if ip_address(address).is_loopback:
        return [_in_url(name) for name in ("localhost", "127.0.0.1", "::1", address, host)]
    say(f"Warning: {address} is open to other machines, with no password and no encryption.")
    return ["*"]


def _warmed_scorer(folder: Path, threshold: float | None) -> Scorer:
    model = load_model(folder).at(threshold)
    try:
        return Scorer(model, joins=warm_up(model))  # no answer may depend on other people's requests
    except InputError:
        raise
    except Exception as error:  # ONNX Runtime's errors have no narrower base
        raise InputError(f"The model in {folder} is damaged: it cannot score a text.") from error


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"The port is {port}; expected 0 to 65535.")
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (socket.gaierror, UnicodeError) as error:
        raise InputError(f"The host {quoted(host)} is no known name or address.") from error
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise InputError(f"Cannot listen on {_in_url(host)}:{port}: {reason}.") from error
    # Connections inherit this. Without it, each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


class _Server(uvicorn.Server):
    """Says when it is ready, and returns after a signal, where uvicorn's own would die of it."""

    def __init__(self, config: uvicorn.Config, ready: str) -> None:
        super().__init__(config)
        self._ready = ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        say(self._ready)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.force_exit = self.should_exit and sig == signal.SIGINT  # a second Ctrl-C
        self.should_exit = True


class _WithoutMessages(logging.Formatter):
    """An exception's message can quote a text, so only its type and its frames are logged."""

    def formatException(self, ei: Any) -> str:  # noqa: N802
        kind, _, frames = ei
        return "".join([*traceback.format_tb(frames), kind.__name__])


_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"private": {"()": _WithoutMessages}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "private"}},
    "loggers": {
        name: {"handlers": ["stderr"], "level": "ERROR", "propagate": False}
        for name in ("uvicorn", "asyncio")
    },
}
