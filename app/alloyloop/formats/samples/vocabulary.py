"""What a column can hold, and the names that labs give it."""

from dataclasses import dataclass, field
from typing import Literal

from alloyloop.formats.samples.units import alike, spellings

Part = Literal[
    "identity",
    "sample",
    "nominal",
    "layer",
    "gun",
    "treatment",
    "condition",
    "measurement",
    "composition",
    "diffraction",
    "property",
    "field",
]
ValueType = Literal["text", "number", "yes_no", "date", "time", "choice", "json"]

#: Any other kind of measurement gets a `field` column for each field of its entry.
KINDS_WITH_ROLES = ("composition", "diffraction", "property")


@dataclass(frozen=True)
class Role:
    """One thing that a column can hold. The first of its units is the one that is stored."""

    heading: str
    type: ValueType
    part: Part
    also: str = ""  # other headings, folded
    units: tuple[str, ...] = ()
    unit_is_safe: bool = False  # whether nobody would mean another unit by giving none
    choices: dict[str, str] = field(default_factory=dict)


TECHNIQUES = spellings(
    {
        "WDS": "wdx epma",
        "EDS": "edx edxs",
        "XRF": "",
        "model": "modelled modeled",
        "other": "rbs erda icp",
    }
)
LABELS = spellings({"glass": "amorphous am", "marginal": "ac", "crystalline": "crystal cr"})
LAYER_ROLES = spellings(
    {"seed": "buffer underlayer adhesion", "film": "", "cap": "capping", "other": ""}
)
_PROCESSES = spellings(
    {
        "sputtering": "sputtered sputter cosputtering",
        "melt-spinning": "meltspin meltspun",
        "computed": "calculated dft",
    }
)
_SUPPLIES = spellings({"dc": "", "pulsed_dc": "pulsed pdc", "rf": ""})
_POSITION = ("mm", "cm", "µm", "nm")
_Q = ("1/Å", "1/nm", "deg")  # degrees are converted row by row, with the wavelength
_PERCENT = ("at%", "wt%")

ROLES = {
    "code": Role("code", "text", "identity", "samplecode"),
    "name": Role(
        "name",
        "text",
        "sample",
        "sample samplename sampleid sampleno samplenumber samplelabel specimen film "
        "run runname runid runno runnumber id",
    ),
    "wafer": Role("wafer", "text", "identity", "library parent wafername waferid"),
    "wafer_code": Role("wafer code", "text", "identity"),
    "cut_from": Role("cut from", "text", "identity", "pieceof parentsample"),
    "cut_from_code": Role("cut from code", "text", "identity"),
    "piece": Role("piece", "text", "identity", "pieceno piecelabel"),
    "x_mm": Role("x", "number", "sample", "xpos posx xposition platex stagex", _POSITION, True),
    "y_mm": Role("y", "number", "sample", "ypos posy yposition platey stagey", _POSITION, True),
    "cut_at_step": Role("cut after treatment", "number", "sample"),
    "process": Role("process", "choice", "sample", "processing", choices=_PROCESSES),
    "formula": Role(
        "formula", "text", "nominal", "composition alloy nominal nominalcomposition nominalformula"
    ),
    "nominal": Role("nominal", "number", "nominal", units=_PERCENT),
    "stack": Role("stack", "text", "nominal", "layerstack filmstack"),
    "recommendation_id": Role("recommendation id", "number", "sample", "recommendation pick"),
    "notes": Role("notes", "text", "sample", "note comment comments remark remarks"),
    "tags": Role("tags", "text", "sample", "tag"),
    "failed": Role("failed", "yes_no", "sample", "runfailed aborted"),
    "excluded": Role("excluded", "yes_no", "sample", "exclude"),
    "layer": Role("layer", "text", "layer", "layerno layernumber"),
    "role": Role("layer role", "choice", "layer", choices=LAYER_ROLES),
    "layer_formula": Role("layer formula", "text", "layer", "layermaterial"),
    "layer_name": Role("layer name", "text", "layer"),
    "chamber": Role("chamber", "text", "layer"),
    "deposited_at": Role(
        "date",
        "date",
        "layer",
        "deposited depositedat depositedon depositiondate rundate growthdate datetime",
    ),
    "time_of_day": Role("time of day", "time", "layer", "starttime"),
    "power_w": Role("power", "number", "gun", "pwr", alike("W"), True),
    "angle": Role("angle", "number", "gun", "tilt", ("deg", "mm"), True),
    "voltage_v": Role("voltage", "number", "gun", "", alike("V"), True),
    "current_a": Role("current", "number", "gun", "", alike("A")),
    "rate_nm_min": Role("rate", "number", "gun", "", alike("nm/min")),
    "target": Role("target", "text", "gun", "material"),
    "supply": Role("supply", "choice", "gun", "mode", choices=_SUPPLIES),
    "treatment_number": Role("treatment number", "number", "treatment", "treatmentno"),
    "treatment": Role("treatment", "text", "treatment", "treatmentname posttreatment"),
    "treated_at": Role("treatment date", "date", "treatment", "treatedon treatedat annealdate"),
    "treatment_note": Role("treatment note", "text", "treatment"),
    "condition": Role("condition", "number", "condition"),
    "measured_at": Role("measurement date", "date", "measurement", "measuredon measuredat"),
    "note": Role("measurement note", "text", "measurement"),
    "confirmed": Role("measurement confirmed", "yes_no", "measurement"),
    "amount": Role("", "number", "composition", units=_PERCENT),
    "measured_formula": Role("measured formula", "text", "composition", "measuredcomposition"),
    "reading": Role("reading", "text", "composition"),
    "technique": Role("technique", "choice", "composition", choices=TECHNIQUES),
    "thin_film_corrected": Role("thin film corrected", "yes_no", "composition"),
    "left_out": Role("left out", "text", "composition"),
    "fwhm": Role("FWHM", "number", "diffraction", "peakwidth fsdpfwhm fwhmfsdp peakfwhm", _Q),
    "fwhm_error": Role("FWHM error", "number", "diffraction", "fwhmerr fwhmuncertainty", _Q),
    "peak_q": Role(
        "peak", "number", "diffraction", "peakq peakposition fsdpposition 2theta peak2theta", _Q
    ),
    "label": Role("label", "choice", "diffraction", "glasslabel gfa", choices=LABELS),
    "label_reason": Role("label reason", "text", "diffraction"),
    "property": Role("property", "number", "property"),
    "uncertainty": Role("uncertainty", "number", "property"),
    "field": Role("field", "text", "field"),
}
#: The roles whose columns have to name an element, a property, a condition or a field.
WITH_SUBJECT = {"amount", "nominal", "property", "uncertainty", "condition", "field"}

#: In a job table. It is an estimate to start a calculation from, and no result.
LATTICE_HEADING = "bcc lattice (angstrom)"

# The built-in conditions: the heading that an export writes, and other headings, folded.
CONDITION_HEADINGS = {
    "pressure_mtorr": (
        "pressure",
        "arpressure workingpressure depositionpressure processpressure sputterpressure "
        "sputteringpressure totalpressure chamberpressure",
    ),
    "duration_min": (
        "duration",
        "time depositiontime deptime depositionduration growthtime sputtertime sputteringtime",
    ),
    "temperature_c": (
        "temperature",
        "temp substratetemperature substratetemp depositiontemperature depositiontemp "
        "growthtemperature ts tsub tdep substratet depositiont growtht",
    ),
    "thickness_nm": ("layer thickness", "nominalthickness targetthickness intendedthickness"),
    "substrate": ("substrate", ""),
    "rotation": ("rotation", "rotated rotating"),
    "ar_flow_sccm": ("Ar flow", "ar argon argonflow arflowrate"),
    "n2_flow_sccm": ("N2 flow", "n2 nitrogenflow n2flowrate"),
    "o2_flow_sccm": ("O2 flow", "o2 oxygenflow o2flowrate"),
    "anneal_temperature_c": (
        "anneal temperature",
        "annealingtemperature annealtemp annealingtemp annealt annealingt tanneal tann "
        "anneal annealing",
    ),
    "anneal_duration_min": (
        "anneal duration",
        "annealingduration annealtime annealingtime anneal annealing",
    ),
    "measurement_temperature_k": ("measurement temperature", "measurementtemp measurementt tmeas"),
}
