"""What a table's samples need before they can be checked: definitions and chambers."""

from collections import defaultdict

from alloyloop.errors import BadInput, Refusal
from alloyloop.formats.samples.bodies import LayerBody
from alloyloop.lab.chambers import chambers
from alloyloop.lab.definitions import conditions, properties
from alloyloop.lab.imports import hardware
from alloyloop.lab.imports.plans import ImportPlan
from alloyloop.lab.samples.lineage import Context
from alloyloop.lab.storage.database import Database
from alloyloop.lab.tables.definitions import Condition, Property
from alloyloop.validation import validate


def define(plan: ImportPlan, context: Context) -> None:
    """Check the table's samples as if its new properties and conditions were defined."""
    new, once = plan.parsed.new, context.once
    for name, quantity in (*new.properties.items(), *new.conditions.items()):
        given = {"name": name, "unit": quantity.unit, "choices": list(quantity.choices) or None}
        try:
            if quantity.of:
                given |= {"of": quantity.of, "type": quantity.type}
                conditions.check_not_derived(name)
                plan.definitions.append(condition := validate(conditions.ConditionIn, given))
                once(conditions.by_name)[name.casefold()] = Condition(**dict(condition))
            elif quantity.type in ("number", "choice"):
                plan.definitions.append(defined := validate(properties.PropertyIn, given))
                once(properties.by_name)[name.casefold()] = Property(**dict(defined))
            else:
                raise BadInput("A property is a number or a choice.")
        except Refusal as refusal:
            plan.problems.error(f"“{name[:40]}” cannot be defined. {refusal}")


class Chambers:
    """Those of a table's runs: the lab's own, and any that the table would set up."""

    def __init__(self, database: Database, plan: ImportPlan, context: Context) -> None:
        self._default = plan.options.chamber or ""
        runs = [(one.draft.row, x) for one in plan.samples for x in one.draft.layers if "guns" in x]
        existing, columns = chambers.every(context.db), plan.parsed.sheet.columns
        if not self._default and (unnamed := [x for _, x in runs if "chamber" not in x]):
            self._default = hardware.default_chamber(existing, unnamed, plan.problems)
        by_name = {chamber.name.casefold(): chamber for chamber in existing}
        homeless = defaultdict(list)
        for row, layer in runs:
            if (name := layer.get("chamber", self._default)) and name.casefold() not in by_name:
                homeless[name.casefold()].append((row, layer))
        # New chambers are built and rolled back, so that their runs are checked like any others.
        with database.write_session("preview") as rehearsal:
            for key, own in homeless.items():
                try:
                    name = own[0][1].get("chamber", self._default)
                    set_up = hardware.set_up(name, [layer for _, layer in own], columns)
                    by_name[key] = context.adopt(set_up.build(rehearsal))
                    plan.set_ups.append((set_up, by_name[key]))
                except Refusal as refusal:
                    plan.report(refusal, own[0][0])
            rehearsal.expunge_all()
        self._matchers = {name: hardware.GunMatcher(one, columns) for name, one in by_name.items()}

    def placed(self, layer: LayerBody) -> dict[str, object]:
        """The layer as an entry, with ids in place of names."""
        if "guns" not in layer:
            return dict(layer)
        return self._matchers[layer.get("chamber", self._default).casefold()].placed(layer)
