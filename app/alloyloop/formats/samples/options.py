"""What a person can tell the reader about a file."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Line = Annotated[str, Field(max_length=300, pattern=r"^[^\x00]*$")]


class Options(BaseModel):
    """Answers to what a file does not say. The file's own word always wins."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)

    unit: Literal["at_percent", "wt_percent"] | None = None
    technique: Literal["WDS", "EDS", "XRF", "model", "other"] | None = None
    process: Literal["sputtering", "melt-spinning", "computed"] | None = None
    leave_out: Line | None = Field(None, description="Substrate elements, as `Si O`, or `none`.")
    thin_film_corrected: bool | None = None
    usual_units: bool = Field(False, description="Columns with no unit are in the stored unit.")
    new_properties: bool | None = Field(
        None, description="Define new properties and conditions, or skip all unknown columns."
    )
    skip_unknown: bool = Field(
        False, description="Leave out columns of numbers that are not known."
    )
    hidden: Literal["read", "skip"] | None = Field(
        None, description="What to do with a workbook's hidden rows and columns."
    )
    position_unit: Literal["mm", "cm", "µm", "nm"] | None = None
    turn_positions: bool | Literal["composition", "diffraction"] | None = Field(
        None, description="Whether to turn x and y as the wafer's maps were turned, or as which."
    )
    fractions: bool | None = Field(None, description="Whether 0.4 beside `bal.` is 40%.")
    layer: int | None = Field(
        None, ge=1, le=200, description="Which of several layers is the film."
    )
    series: Literal["steps", "pieces"] | None = Field(
        None, description="Whether one sample's treatments were done in turn, or each to a piece."
    )
    day_first: bool | None = Field(None, description="Whether 01/02/2024 is in February.")
    wavelength: float | None = Field(None, ge=0.05, le=5, description="In Å, for degrees of 2θ.")
    group_points: bool | None = Field(None, description="Whether S_1 and S_2 are points of S.")
    changed_values: Literal["replace", "add", "keep"] | None = Field(
        None,
        description="Values that differ from the record's are corrections (`replace`), are "
        "repeats (`add`), or are left out (`keep`).",
    )
    sample: Line | None = Field(None, description="The sample or wafer that the whole file is of.")
    chamber: Line | None = Field(None, description="The runs' chamber. A new name sets one up.")
    sheet: Line | None = None
    mapping: dict[Line, Line] = Field(
        {}, max_length=1000, description="A heading, and the heading to read it as."
    )
    remember: bool = Field(
        False, description="Use the mapping for later files with these headings."
    )
