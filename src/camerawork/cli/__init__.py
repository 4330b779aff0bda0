"""The `camerawork` command. Nothing heavy is imported until a job runs."""

import sys
from collections.abc import Sequence

import click

from camerawork.cli import generate, measure, models, render, shot, train
from camerawork.errors import UserError


@click.group(
    commands=[module.command for module in (generate, render, measure, shot, models, train)],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="camerawork")
def camerawork() -> None:
    """A real camera for diffusion models and photographs."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Whatever the user can correct ends in one line and exit status 2."""
    try:
        camerawork(arguments, "camerawork", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except (UserError, click.ClickException) as error:
        message = str(error) if isinstance(error, UserError) else error.format_message()
        click.echo(f"camerawork: {' '.join(message.split())}", err=True)
        sys.exit(2)
    except click.Abort:
        sys.exit(130)
