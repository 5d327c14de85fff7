"""The one way from a file or pasted cells to samples, for pages, REST, commands and the inbox."""

import re
from dataclasses import dataclass
from pathlib import PureWindowsPath

from alloyloop.errors import BadInput
from alloyloop.formats.samples.bodies import Draft
from alloyloop.formats.samples.cells import Values
from alloyloop.formats.samples.drafts import drafts
from alloyloop.formats.samples.header import under_header
from alloyloop.formats.samples.hidden import report_hidden, without_hidden
from alloyloop.formats.samples.instruments import ADAPTERS
from alloyloop.formats.samples.known import Known
from alloyloop.formats.samples.options import Options
from alloyloop.formats.samples.problems import Problems
from alloyloop.formats.samples.settling import settled
from alloyloop.formats.samples.sheet import Sheet, data_only, with_mapping
from alloyloop.formats.samples.shorthand import written_out
from alloyloop.formats.samples.units import folded
from alloyloop.formats.samples.vocabulary import TECHNIQUES
from alloyloop.formats.samples.weighing import weighed
from alloyloop.formats.table import read_tables

_SCAN = "This is a diffraction scan, not a table of samples. Add it on its sample's page."
_AXIS = re.compile(r"(q|2theta|twotheta|2th|tth|angle|pos)(deg.*|2theta|a|a1|1a|nm1|1nm)?")
_WRONG_KINDS = {
    rb"\ARAW[ 1-4]": "This is a Bruker diffraction scan in the old binary format, not a table. "
    "Convert it to .xy, .uxd or .brml, and add it on its sample's page.",
    rb"<xrdMeasurements|\A\*RAS_DATA_START|_FILEVERSION|pyFAI|Data0/|Experiment0/": _SCAN,
    rb"KKR(SCF|GEN|CHI) +VERSION": "This is an SPR-KKR log, which holds no table of results. "
    "Put the conductivities in a table with a formula column, or send them over REST.",
    rb"\A%PDF-": "This is a PDF. Export the table as CSV or xlsx.",
}


class IsScan(BadInput):
    """The file is a diffraction scan, which has readers of its own."""


@dataclass(frozen=True)
class ParsedTable:
    sheet: Sheet
    sheet_names: list[str]
    drafts: list[Draft]
    problems: Problems
    known: Known
    new: Known  # the properties and conditions that the table would define
    in_question: list[int]  # the columns that a person has to give a meaning, or leave out

    def require_samples(self) -> None:
        if self.drafts or (self.problems.blocking and (self.sheet.recognised or self.sheet.mapped)):
            return
        if self.sheet.recognised:
            raise BadInput("The table has headings, but no row with values under them.", "file")
        raise BadInput(
            "No column holds anything known. Head the columns like “name”, “Ti (at%)”, "
            "“Ti power (W)” or “FWHM (1/Å)”, or give a mapping.",
            "file",
        )


def read_samples(
    source: bytes | str, file_name: str, options: Options, known: Known
) -> ParsedTable:
    """Never guesses: what the file leaves open comes back as a question among the problems."""
    for signature, cause in _WRONG_KINDS.items():
        if isinstance(source, bytes) and re.search(signature, source[:4000]):
            raise (IsScan if cause == _SCAN else BadInput)(cause, "file")
    problems = Problems()
    tables = read_tables(source)
    wanted = without_hidden(tables) if options.hidden == "skip" else tables
    sheets = [under_header(table, options, known) for table in wanted]
    sheet = _chosen(sheets, options, problems)
    report_hidden(next(one for one in tables if one.sheet == sheet.table.sheet), options, problems)
    if _AXIS.fullmatch(folded(sheet.headings[0])) and len(sheet.headings) <= 4:
        raise IsScan(_SCAN, "file")
    adapted = (adapt(sheet, options, known, problems) for adapt in ADAPTERS)
    sheet = with_mapping(next(filter(None, adapted), sheet), options, known, problems)
    title = PureWindowsPath(file_name).stem[:100]
    options = _with_what_the_file_says(options, sheet, title)
    sheet = weighed(written_out(data_only(sheet, problems), problems), options, known, problems)
    sheet, new, in_question = settled(sheet, options, known, problems)
    values = Values(sheet, options, problems, known.plus(new))
    found = drafts(values, title) if sheet.recognised else []
    names = [each.table.sheet for each in sheets]
    return ParsedTable(sheet, names, found, problems, known, new, in_question)


def _chosen(sheets: list[Sheet], options: Options, problems: Problems) -> Sheet:
    named = [sheet for sheet in sheets if sheet.table.sheet == options.sheet]
    if options.sheet and not named:
        raise BadInput(f"There is no filled sheet called “{options.sheet[:40]}”.", "sheet")
    best = max(named or sheets, key=lambda sheet: sheet.recognised)
    if len(sheets) > 1:
        message = f"Only the sheet “{best.table.sheet}” is read, of {len(sheets)}."
        problems.note(message, option="sheet")
    if best.is_sideways:
        problems.note("Each column is read as a sample. Row numbers here count those columns.")
    return best


def _with_what_the_file_says(options: Options, sheet: Sheet, title: str) -> Options:
    words = re.findall("[a-z]+", title.lower())
    named = {TECHNIQUES[word] for word in words if word in TECHNIQUES} & {"WDS", "EDS", "XRF"}
    hinted = {"technique": named.pop()} if len(named) == 1 and not options.technique else {}
    return options.model_copy(update=hinted | sheet.says)
