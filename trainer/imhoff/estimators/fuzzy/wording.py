"""A rule base in engineering units, as text."""

from collections.abc import Mapping, Sequence

import numpy as np

from imhoff.estimators.fuzzy.networks import ANY
from imhoff.estimators.scaling import Scaling
from imhoff_edge.model.blocks import Rules


def in_engineering_units(rules: Rules, inputs: Scaling, output: Scaling) -> Rules:
    """The same rules for unscaled inputs and target. A constant input is in no premise."""
    a = rules.a * inputs.gain * output.unit
    b = rules.b * output.unit + output.offset - a @ inputs.offset
    s = np.where(rules.s < ANY, rules.s * inputs.unit, np.inf)
    return Rules(rules.c * inputs.unit + inputs.offset, rules.delta * inputs.unit, s, a, b, rules.q)


def as_text(rules: Rules, names: Sequence[str], target: str, units: Mapping[str, str]) -> str:
    def amount(figures: str, name: str) -> str:
        return f"{figures} {units[name]}" if units.get(name) else figures

    def premise(name: str, c: float, delta: float, s: float) -> str:
        mean = amount(f"{c - delta:.5g} to {c + delta:.5g}" if delta else f"{c:.5g}", name)
        return f"{name} is about {mean} (width {amount(f'{s:.4g}', name)})"

    lines, outcome = [], f"{target} ({units[target]})" if units.get(target) else target
    for j, (a, b) in enumerate(zip(rules.a, rules.b, strict=True)):
        sets = zip(names, rules.c[j], rules.delta[j], rules.s[j], strict=True)
        premises = [premise(name, c, delta, s) for name, c, delta, s in sets if np.isfinite(s)]
        terms = [
            f"{'-' if k < 0 else '+'} {abs(k):.6g} * {name}" for k, name in zip(a, names, strict=True) if k
        ]
        lines += [f"Rule {j + 1}", "  if   " + ("\n  and  ".join(premises) or "always")]
        lines += [" ".join([f"  then {outcome} = {b:.6g}", *terms])]
    if rules.delta.any():
        lines.append(f"Upper memberships count for {rules.q:.0%}, lower ones for the rest.")
    return "\n".join(lines)
