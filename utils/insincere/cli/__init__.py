"""The `insincere` command. Each subcommand imports what it needs, so that `--help` is instant."""

import io
import os
import sys

from insincere.cli.commands import app
from insincere.errors import InputError


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack a text's letters
    try:
        app(prog_name="insincere")
    except InputError as error:
        sys.exit(f"error: {error}")
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        sys.exit(f"error: {error.filename or 'writing failed'}: {error.strerror or error}.")
