"""Commands that work on a lab over REST, from any machine."""

import logging
import math
from pathlib import Path
from typing import Annotated

import typer

Url = Annotated[
    str, typer.Option(envvar="ALLOYLOOP_URL", help="The server, such as http://lab-pc:8000.")
]
Token = Annotated[str, typer.Option(envvar="ALLOYLOOP_TOKEN", help="A read-write API token.")]


def watch(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False)],
    url: Url,
    token: Token,
    settle: Annotated[
        float, typer.Option(min=0, help="Seconds that a file must lie unchanged.")
    ] = 10,
) -> None:
    """Send FOLDER's XRD and composition files to the samples whose codes are in their names."""
    from alloyloop import Lab
    from alloyloop.watch import Ledger, Watcher, ledger_path

    _log_progress()
    with Lab(url, token, retry_for_s=0) as lab:  # the watcher retries file by file
        Watcher(folder, lab, Ledger(ledger_path(folder, url)), settle).run()


def compute(
    campaign_id: int,
    url: Url,
    token: Token,
    command: Annotated[str, typer.Option(help="Reads job.json and writes results.json.")],
    work_dir: Annotated[Path, typer.Option(file_okay=False, help="Gets a folder for each job.")],
    rounds: Annotated[
        int, typer.Option(min=1, help="The budget: this many times the campaign's picks per round.")
    ],
    jobs: Annotated[
        int | None, typer.Option(min=1, help="How many run at once.", show_default="a round")
    ] = None,
    timeout: Annotated[float | None, typer.Option(min=0, help="Seconds a job may take.")] = None,
    template: Annotated[
        list[Path] | None,
        typer.Option(exists=True, dir_okay=False, help="A file to fill in for each job."),
    ] = None,
    attach: Annotated[list[str] | None, typer.Option(help="Output to keep, as in '*.out'.")] = None,
    code: Annotated[str | None, typer.Option(help="The code's name, kept with results.")] = None,
    code_version: Annotated[str | None, typer.Option(help="Its version.")] = None,
    setting: Annotated[list[str] | None, typer.Option(help="As in 'k_points=1000'.")] = None,
    ignore_advice: Annotated[
        bool, typer.Option("--ignore-advice", help="Go on when the campaign advises stopping.")
    ] = False,
) -> None:
    """Run a computed campaign unattended. Started again, it carries on where it was."""
    from alloyloop import Lab
    from alloyloop.compute.inputs import Inputs
    from alloyloop.compute.loop import Limits, Loop
    from alloyloop.compute.reporting import Reporter, conditions_of

    _log_progress()
    inputs, conditions = (
        Inputs(command, template or ()),
        conditions_of(code, code_version, setting or ()),
    )
    with Lab(url, token) as lab:
        reporter, campaign = Reporter(lab, conditions, attach or ()), lab.campaign(campaign_id)
        lab.retry_for_s = math.inf  # the address is right, so any silence from here on is an outage
        limits = Limits(rounds, jobs, timeout or None, not ignore_advice)
        try:
            typer.echo(Loop(lab, campaign, work_dir.absolute(), inputs, reporter, limits).run())
        except KeyboardInterrupt:
            typer.echo("Running jobs carry on. Start this again to collect them.", err=True)
            raise


def _log_progress() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("alloyloop").setLevel(logging.INFO)


def register(cli: typer.Typer) -> None:
    cli.command()(watch)
    cli.command()(compute)
