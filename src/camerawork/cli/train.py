from pathlib import Path

import click

from camerawork.cli.options import device_option
from camerawork.media.output import writing


@click.command("train")
@click.argument("what", type=click.Choice(["tiny"]))
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The run's folder. Run again to resume.",
)
@click.option(
    "--recipe",
    type=click.Path(path_type=Path),
    help="Default: the one that made the packaged model.",
)
@device_option
def command(what: str, output: Path, recipe: Path | None, device: str | None) -> None:
    """Train the small offline model from nothing."""
    from camerawork.training.tiny.train import RECIPE, Recipe, train_tiny

    with writing(output):
        click.echo(train_tiny(output, Recipe.read(recipe or RECIPE), device))
