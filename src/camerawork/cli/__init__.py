"""The `camerawork` command. Nothing heavy is imported until a job runs."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence

import click

from camerawork.cli import batch, evaluate, generate, measure, models, render, shot, studio, train
from camerawork.cli.options import message_of
from camerawork.errors import UserError


@click.group(
    commands=[
        module.command
        for module in (generate, batch, render, measure, shot, studio, models, train, evaluate)
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="camerawork")
def camerawork() -> None:
    """A real camera for diffusion models and photographs."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Whatever the user can correct ends in one line and exit status 2."""
    # Huge pages for large tensors: page faults are a sizeable part of rendering a photo.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # Otherwise a second goes on searching libraries for garbage, as they load and at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # A kill then unwinds as Ctrl-C does, and takes its scratch files with it.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        camerawork(arguments, "camerawork", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except (UserError, click.ClickException) as error:
        click.echo(f"camerawork: {message_of(error)}", err=True)
        sys.exit(2)
    except click.Abort:
        sys.exit(130)
