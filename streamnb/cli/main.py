"""The `streamnb` command."""

import gc
import os
import sys
from importlib import import_module

import click

from streamnb.errors import InputError, StreamnbError

# Each command is the function of its own name in one of these modules.
COMMANDS = {
    "run": "run",
    "demo": "demo",
    "train": "train",
    "classify": "classify",
    "evaluate": "evaluate",
    "label": "labels",
    "forget": "labels",
    "status": "status",
    "brake": "switches",
    "shadow": "switches",
    "labels": "history",
    "revert": "history",
    "erase": "erase",
    "dead": "dead",
    "export": "backups",
    "restore": "backups",
    "rebuild": "rebuild",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"streamnb.cli.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="streamnb")
def cli() -> None:
    """A spam filter that learns online from Redis streams."""


def main() -> None:
    # The matrices are tiny, and idle BLAS threads spin on the cores that Redis needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A batch allocates thousands of short-lived lists, none in a cycle.
    gc.set_threshold(50_000)
    try:
        cli(prog_name="streamnb")
    except UnicodeEncodeError as error:
        click.echo(f"Error: an argument or the output is not valid {error.encoding}", err=True)
        sys.exit(2)
    except StreamnbError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
