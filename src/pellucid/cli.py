"""The `pellucid` command. Only what a subcommand needs is imported, so that help is instant."""

import argparse
import io
import os
import sys
from pathlib import Path
from typing import Any, NoReturn

from pellucid import __version__
from pellucid.errors import InputError, one_line
from pellucid.sharing import share_cores

# Options that are settings of the same name. `apply` takes the first kind too.
APPLY_OPTIONS = (
    "input",
    "samples",
    "label",
    "donor",
    "batch",
    "cell_type",
    "subset",
    "exclude",
    "device",
)
SETTINGS = (*APPLY_OPTIONS, "covariates", "positive", "drop", "keep", "skip", "seed")
PANEL_SETTINGS = ("panel_size", "panel_include", "panel_exclude")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def main(arguments: list[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Names are printed, and the terminal's encoding may lack their letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    share_cores()
    split = arguments.index("--") if "--" in arguments else len(arguments)
    try:
        options = _parser().parse_args(arguments[:split] or ["--help"])
        if options.command == "apply":
            from pellucid.command.apply import apply

            apply(options.model, options.output, **_given(options, APPLY_OPTIONS))
        elif options.command == "explore":
            from pellucid.command.explore import explore

            explore(options.folder, options.port)
        elif options.command == "check":
            from pellucid.command.check import check

            check(_settings(options))
        else:
            from pellucid.command.run import run

            where = {name: getattr(options, name) for name in ("cores", "profile")}
            source, passed = getattr(options, "config", None), arguments[split + 1 :]
            run(_settings(options), options.output, **where, source=source, passed=passed)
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
    from pellucid.workflow.series import overridden, resolve_any
    from pellucid.workflow.settings import read_config

    given = read_config(options.config) if getattr(options, "config", None) else {}
    typed = _given(options, (*SETTINGS, *PANEL_SETTINGS))
    given = overridden(given, {name.replace("panel_", "panel."): v for name, v in typed.items()})
    if options.command != "demo" and not (given.get("input") or given.get("datasets")):
        raise InputError("no data was given; name a file, or try `pellucid demo`")
    return resolve_any(given)


def _given(options: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    values = {name: getattr(options, name, None) for name in names}
    return {
        name: _conditions(value, name) if name in ("subset", "exclude") else value
        for name, value in values.items()
        if value not in (None, [])
    }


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
        epilog = "Options after `--` go to Snakemake." if name in ("run", "demo") else None
        return commands.add_parser(
            name, help=summary, description=summary, epilog=epilog, allow_abbrev=False
        )

    run = command("run", "map and explain a data set")
    check = command("check", "say what was read, what will be done and what looks wrong")
    demo = command("demo", "run on 700 blood cells that ship with scanpy")
    apply = command("apply", "place and score new samples with a run's frozen model")
    apply.add_argument("model", type=Path, metavar="RUN", help="the folder of an earlier run")
    explore = command("explore", "open a result in the browser, explain any rows, and run more")
    explore.add_argument(
        "folder",
        type=Path,
        nargs="?",
        metavar="OUT",
        help="a run's folder, or one that holds several",
    )
    explore.add_argument("--port", type=int, default=0, metavar="N", help="default: any free one")
    for each in (run, demo, apply):
        output = {"default": "pellucid-demo"} if each is demo else {"required": True}
        each.add_argument(
            "-o", "--output", type=Path, metavar="OUT", help="the results' folder", **output
        )
    for each in (run, check, apply):
        _add_data_options(each, "+" if each is apply else "*")
    for each in (run, check):
        _add_study_options(each)
    for each in (run, check, demo, apply):
        each.add_argument("--device", metavar="NAME", help="auto, cpu, cuda or cuda:N")
    for each in (run, check, demo):
        each.add_argument(
            "--skip",
            type=_comma_separated,
            action="extend",
            metavar="STAGE,...",
            help="leave out supervised, rfphate, tsne, evidence, scoreboard, patterns or panel",
        )
        each.add_argument("--seed", type=int, metavar="N", help="the same seed gives the same map")
        each.add_argument(
            "--cores",
            type=int,
            metavar="N",
            help="how many (default: all; on Slurm, up to 8 a job)",
        )
        each.add_argument("--profile", metavar="NAME", help="slurm, or your own Snakemake profile")
    # So that `run` can be swapped for `check` in any command.
    check.add_argument("-o", "--output", help=argparse.SUPPRESS)
    return parser


def _add_data_options(parser: argparse.ArgumentParser, n_inputs: str) -> None:
    add = parser.add_argument
    add("input", nargs=n_inputs, metavar="DATA", help="a file or folder, or several as one study")
    add("--samples", metavar="SHEET", help="a sample sheet or SDRF file, joined by id")
    add("--label", metavar="COL", help="a class or numeric outcome; the main map never sees it")
    add("--donor", metavar="COL", help="the patient or animal of each row, or `none`")
    add("--batch", metavar="COL", help="the batches to correct for")
    add("--cell-type", metavar="COL", help="the types by which a donor's cells are pooled")
    _add_list(parser, "--subset", "COL=V,...", "use only rows with one of these values")
    _add_list(parser, "--exclude", "COL=V,...", "leave out rows with one of these values")


def _add_study_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _add_list(parser, "--drop", "COL,...", "columns that must not be features")
    _add_list(
        parser, "--keep", "COL,...", "columns to use as features, though they would be left out"
    )
    _add_list(
        parser, "--covariates", "COL,...", "columns to adjust for, and to set the panel against"
    )
    add("--positive", metavar="CLASS", help="the case class, of two")
    add("--panel-size", metavar="N", help="how many markers (default: the fewest that do as well)")
    _add_list(parser, "--panel-include", "NAME,...", "features that must be in the panel")
    _add_list(parser, "--panel-exclude", "NAME,...", "features that must not be in the panel")
    add("--config", type=Path, metavar="FILE", help="settings in YAML; the options override them")


def _add_list(parser: argparse.ArgumentParser, name: str, metavar: str, summary: str) -> None:
    parser.add_argument(name, type=_comma_separated, action="extend", metavar=metavar, help=summary)
