import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, get_args

import typer

from alloyloop.commands import DataDir, open_lab
from alloyloop.errors import BadInput

if TYPE_CHECKING:
    from alloyloop.lab.imports.plans import ImportPlan

BY = "command line"
ExportKind = Literal["csv", "xlsx", "eln"]


def import_table(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    data_dir: DataDir = None,
    preview: Annotated[bool, typer.Option("--preview", help="Store nothing.")] = False,
    unit: Literal["at_percent", "wt_percent"] | None = None,
    technique: Literal["WDS", "EDS", "XRF", "model", "other"] | None = None,
    process: Literal["sputtering", "melt-spinning", "computed"] | None = None,
    chamber: Annotated[str | None, typer.Option(help="A new name sets one up.")] = None,
    sample: Annotated[str | None, typer.Option(help="The sample or wafer that it is of.")] = None,
    changed_values: Literal["replace", "add", "keep"] | None = None,
    sheet: str | None = None,
    leave_out: Annotated[str | None, typer.Option(help="Substrate elements, or 'none'.")] = None,
    thin_film_corrected: bool | None = None,
    usual_units: Annotated[
        bool, typer.Option("--usual-units", help="For headings with no unit.")
    ] = False,
    new_properties: Annotated[bool | None, typer.Option(help="Define them, or skip them.")] = None,
    skip_unknown: Annotated[
        bool, typer.Option("--skip-unknown", help="Leave out unknown columns of numbers.")
    ] = False,
    hidden: Annotated[
        Literal["read", "skip"] | None, typer.Option(help="A workbook's hidden rows and columns.")
    ] = None,
    turn_positions: Annotated[
        Literal["true", "false", "composition", "diffraction"] | None,
        typer.Option(help="Turn x and y as the wafer, or that map of it, was turned."),
    ] = None,
    position_unit: Annotated[
        Literal["mm", "cm", "µm", "nm"] | None, typer.Option(help="Of x and y.")
    ] = None,
    fractions: Annotated[bool | None, typer.Option(help="0.4 beside 'bal.' is 40%.")] = None,
    layer: Annotated[int | None, typer.Option(help="Which of several is the film.")] = None,
    series: Annotated[
        Literal["steps", "pieces"] | None, typer.Option(help="What one sample's treatments are.")
    ] = None,
    day_first: Annotated[bool | None, typer.Option("--day-first/--month-first")] = None,
    wavelength: Annotated[float | None, typer.Option(help="In angstroms, for degrees.")] = None,
    group_points: Annotated[bool | None, typer.Option(help="S_1 and S_2 are points of S.")] = None,
    column: Annotated[list[str] | None, typer.Option(help="As in 'P1=Ti power (W)'.")] = None,
    remember: Annotated[
        bool, typer.Option("--remember", help="Save the --column mapping.")
    ] = False,
) -> None:
    """Import a table or an instrument's export: all of it, or nothing."""
    given = locals().copy()

    from alloyloop.formats.samples.options import Options
    from alloyloop.lab.imports import planning, storing
    from alloyloop.lab.imports.plans import Upload

    mapping = dict(pair.rpartition("=")[::2] for pair in column or ())
    options = Options(
        mapping=mapping, **{k: v for k, v in given.items() if k in Options.model_fields}
    )
    with file.open("rb") as opened:
        upload = Upload.read(file.name, opened)
    database = open_lab(data_dir)
    if preview:
        planned = planning.plan(database, upload, options)
        planned.parsed.require_samples()
        _tell(planned)
        typer.echo(f"Nothing was stored. It would add: {_listed(planned.counts.model_dump())}.")
        return
    with typer.progressbar(
        length=100, label="Importing", hidden=not sys.stderr.isatty(), file=sys.stderr
    ) as bar:
        outcome = storing.attempt(
            database, BY, upload, options, lambda done, _: bar.update(round(100 * done) - bar.pos)
        )
    _tell(outcome.plan)
    assert outcome.stored
    typer.echo(f"Import {outcome.stored.id}: {_listed(outcome.plan.counts.model_dump())}.")


def _tell(planned: "ImportPlan") -> None:
    for problem in planned.problems.in_order():
        hint = f" (--{problem.option.replace('_', '-')})" if problem.option else ""
        typer.echo(f"{problem.severity}: {problem}{hint}", err=True)
    for set_up, _ in planned.set_ups:
        typer.echo(
            f"note: {set_up.entry.name} is set up from the log. Confirm its limits.", err=True
        )
    if planned.problems.blocking:
        raise BadInput("Nothing was stored.")


def _listed(counts: dict[str, int]) -> str:
    return (
        ", ".join(f"{name.replace('_', ' ')} {count}" for name, count in counts.items() if count)
        or "nothing"
    )


def undo_import(
    import_id: int,
    data_dir: DataDir = None,
    even_later_work: Annotated[bool, typer.Option("--even-later-work")] = False,
) -> None:
    """Archive everything that an import added."""
    from alloyloop.lab.imports import undoing

    with open_lab(data_dir).writing(BY) as db:
        for line in undoing.undo(db, import_id, even_later_work).changes.get("left", ()):
            typer.echo(line)


def export(
    file: Annotated[Path, typer.Argument(dir_okay=False)],
    data_dir: DataDir = None,
    kind: Annotated[
        ExportKind | None, typer.Option("--format", help="By default, as FILE's name ends.")
    ] = None,
) -> None:
    """Write every sample to a new FILE: a .csv or .xlsx table, or an .eln bundle."""
    from alloyloop.lab.samples import exports, finding

    kind = kind or {f".{one}": one for one in get_args(ExportKind)}.get(file.suffix.lower())
    if not kind or file.exists() or not file.parent.is_dir():
        raise BadInput(
            "Give a new file in an existing folder, with a name ending in .csv, .xlsx or .eln."
        )
    database, wanted = open_lab(data_dir), finding.SampleFilter(order="asc")
    with database.reading() as db:
        if kind != "eln":
            file.write_bytes(exports.file(db, wanted, kind))
            return
        from alloyloop.api import bundle

        chosen = bundle.selection(db, wanted)
    try:
        with file.open("wb") as opened:
            opened.writelines(bundle.write(database, chosen, file.stem))
    except BaseException:
        file.unlink(missing_ok=True)  # half a bundle would look like a whole one
        raise


def register(cli: typer.Typer) -> None:
    cli.command("import")(import_table)
    for command in (undo_import, export):
        cli.command()(command)
