"""Run the script, and receive its fits while it runs."""

import json
import os
import secrets
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Listener
from pathlib import Path
from typing import Any

from .capture import Report
from .hooks import ADDRESS

WAITING = 128  # threads and processes of the script that may be waiting to send a fit
BY_SIGNAL = 128  # shells report death by signal n as this plus n


def run(script: str, arguments: Sequence[str], receive: Callable[[Report], None]) -> int:
    """The script's exit status."""
    key = secrets.token_bytes(16)
    with Listener(backlog=WAITING, authkey=key) as listener:
        folders = [str(Path(__file__).with_name("startup")), *filter(None, [os.environ.get("PYTHONPATH")])]
        added = {ADDRESS: json.dumps([listener.address, key.hex()]), "PYTHONPATH": os.pathsep.join(folders)}
        # What the shell opened for the script stays open; Python's own files are never inherited.
        process = subprocess.Popen([sys.executable, "--", script, *arguments], env=os.environ | added, close_fds=False)

        def announce_the_end() -> None:
            process.wait()
            with Client(listener.address, authkey=key) as connection:
                connection.send(None)

        # The terminal sends Ctrl-C to the script too, which decides what it means; the listing still follows.
        handlers: dict[signal.Signals, Any] = {
            signal.SIGINT: signal.SIG_IGN,
            signal.SIGTERM: lambda *_: process.terminate(),
        }
        previous = {number: signal.signal(number, handler) for number, handler in handlers.items()}
        threading.Thread(target=announce_the_end, daemon=True).start()
        try:
            _serve(listener, receive)
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
    status = process.returncode
    return status if status >= 0 else BY_SIGNAL - status


def _serve(listener: Listener, receive: Callable[[Report], None]) -> None:
    while True:
        try:
            with listener.accept() as connection:
                report = connection.recv()
        except (EOFError, OSError, AuthenticationError):  # the sender was ended half way
            continue
        if report is None:
            return
        receive(report)
