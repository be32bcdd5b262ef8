"""The `pellucid` command. Only what a subcommand needs is imported, so that help is instant."""

import argparse
import io
import os
import sys
from pathlib import Path
from typing import Any, NoReturn

from pellucid import __version__
from pellucid.errors import InputError, one_line

# Options that are settings of the same name.
SETTINGS = (
    "input",
    "samples",
    "label",
    "donor",
    "batch",
    "subset",
    "exclude",
    "drop",
    "keep",
    "skip",
    "seed",
    "device",
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def main(arguments: list[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Names are printed, and the terminal's encoding may lack their letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    split = arguments.index("--") if "--" in arguments else len(arguments)
    try:
        options = _parser().parse_args(arguments[:split] or ["--help"])
        config = _settings(options)
        if options.command == "check":
            from pellucid.command.check import check

            check(config)
        else:
            from pellucid.command.run import run

            source = getattr(options, "config", None)
            run(config, options.output, options.cores, source, arguments[split + 1 :])
    except InputError as error:
        print("error:", one_line(str(error)), file=sys.stderr)
        return 1
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python must not flush to it again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        print("error: interrupted; the same command resumes the run", file=sys.stderr)
        return 130
    return 0


def _settings(options: argparse.Namespace) -> dict[str, Any]:
    from pellucid.settings import read_config, resolve

    given = read_config(options.config) if getattr(options, "config", None) else {}
    for name in SETTINGS:
        if (value := getattr(options, name, None)) not in (None, []):
            given[name] = _conditions(value, name) if name in ("subset", "exclude") else value
    if options.command != "demo" and not given.get("input"):
        raise InputError("no data was given; name a file, or try `pellucid demo`")
    return resolve(given)


def _conditions(items: list[str], option: str) -> dict[str, list[str]]:
    """Read `COL=A,B,OTHER=C` as {"COL": ["A", "B"], "OTHER": ["C"]}."""
    if "=" not in items[0]:
        raise InputError(f"--{option} takes COLUMN=VALUE, not {items[0]!r}")
    conditions: dict[str, list[str]] = {}
    for item in items:
        if "=" in item:
            column, item = item.split("=", 1)
        conditions.setdefault(column.strip(), []).append(item.strip())
    return conditions


def _comma_separated(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="pellucid", description="Explainable maps of single-cell and proteomics data."
    )
    parser.add_argument("--version", action="version", version=f"pellucid {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        epilog = None if name == "check" else "Options after `--` go to Snakemake."
        return commands.add_parser(
            name, help=summary, description=summary, epilog=epilog, allow_abbrev=False
        )

    run = command("run", "map and explain a data set")
    check = command("check", "say what was read, what will be done and what looks wrong")
    demo = command("demo", "run on 700 blood cells that ship with scanpy")
    for each, output in ((run, {"required": True}), (demo, {"default": "pellucid-demo"})):
        each.add_argument(
            "-o", "--output", type=Path, metavar="OUT", help="the results' folder", **output
        )
    for each in (run, check):
        _add_data_options(each)
    for each in (run, check, demo):
        each.add_argument(
            "--skip",
            type=_comma_separated,
            action="extend",
            metavar="STAGE,...",
            help="stages to leave out: supervised, rfphate, tsne, evidence, scoreboard, patterns",
        )
        each.add_argument("--seed", type=int, metavar="N", help="the same seed gives the same map")
        each.add_argument("--device", metavar="NAME", help="auto, cpu, cuda or cuda:N")
        each.add_argument("--cores", type=int, metavar="N", help="how many to use (default: all)")
    # So that `run` can be swapped for `check` in any command.
    check.add_argument("-o", "--output", help=argparse.SUPPRESS)
    return parser


def _add_data_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", nargs="*", metavar="DATA", help="a file or folder, or several as one study")
    add("--samples", metavar="SHEET", help="a sample sheet or SDRF file, joined by id")
    add("--label", metavar="COL", help="a class or numeric outcome; the main map never sees it")
    add("--donor", metavar="COL", help="the patient or animal of each row, or `none`")
    add("--batch", metavar="COL", help="the batches to correct the map for")
    for name, metavar, summary in (
        ("--subset", "COL=V,...", "use only rows with one of these values"),
        ("--exclude", "COL=V,...", "leave out rows with one of these values"),
        ("--drop", "COL,...", "columns that must not be features"),
        ("--keep", "COL,...", "columns to use as features, though they would be left out"),
    ):
        add(name, type=_comma_separated, action="extend", metavar=metavar, help=summary)
    add("--config", type=Path, metavar="FILE", help="settings in YAML; the options override them")
