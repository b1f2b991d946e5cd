"""The `mcigui` command. Without a command's name, it opens the window."""

import logging
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

import mcigui
from mcigui.cli import analysis, anatomy, batch, clinical, reliability, scoring, training
from mcigui.cli.console import say
from mcigui.core.errors import InputError, WouldOverwrite

app = typer.Typer(
    help="Score baseline and follow-up T1 scans. `mcigui [BASELINE [FOLLOWUP]]` opens the window.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(scoring.commands)
app.add_typer(batch.commands)
app.add_typer(analysis.commands)
app.add_typer(anatomy.commands)
app.add_typer(reliability.commands)
app.add_typer(training.commands)
app.add_typer(clinical.commands, name="clinical")


@app.command()
def window(
    baseline: Annotated[Path | None, typer.Argument(readable=False)] = None,
    followup: Annotated[Path | None, typer.Argument(readable=False)] = None,
) -> None:
    """Open the window, and score the pair if one is given."""
    if not find_spec("PySide6"):
        raise InputError(
            "The window needs the package PySide6-Essentials, which has no build for RHEL 8. "
            "The commands work without it: see `mcigui --help`."
        )
    if sys.platform == "linux" and not {"DISPLAY", "QT_QPA_PLATFORM"} & os.environ.keys():
        raise InputError("There is no display for the window; `mcigui score` works without one.")
    from mcigui.gui.app import run

    raise typer.Exit(run(baseline, followup))


@app.command()
def info() -> None:
    """Print the versions, hardware and device that a bug report needs."""
    say(mcigui.info())


def _print_version(wanted: bool) -> None:
    if wanted:
        say(f"mcigui {mcigui.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Log each stage.")] = False,
) -> None:
    if verbose:
        logging.basicConfig(format="%(asctime)s %(name)s: %(message)s")
        logging.getLogger("mcigui").setLevel(logging.INFO)


def _implied_command(arguments: list[str]) -> list[str]:
    """A bare word that is no file is taken for a command, so that a slip gets a usage error."""
    if not arguments:
        return ["window"]
    first = arguments[0]
    if first.startswith("-"):
        return []
    is_command = first in getattr(typer.main.get_command(app), "commands", ())
    match arguments:
        case [_, out, "participant" | "group", *_] if not out.startswith("-"):
            if not is_command or Path(first).is_dir():
                return ["bids"]
    is_a_path = Path(first).exists() or Path(first).stem != first
    return ["window"] if is_a_path and not is_command else []


def main() -> None:
    arguments = sys.argv[1:]
    try:
        app([*_implied_command(arguments), *arguments], prog_name="mcigui")
    except InputError as error:
        say(str(error), error=True)
        if isinstance(error, WouldOverwrite):
            say("Choose another place to write to, or add --overwrite.", error=True)
        sys.exit(1)
