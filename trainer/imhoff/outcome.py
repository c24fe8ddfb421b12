"""What training leaves behind: the files, and a summary for people or for programs."""

import textwrap
from dataclasses import asdict, dataclass
from pathlib import Path

from imhoff.model_file import save_model
from imhoff.settings import SensorSettings
from imhoff.training import Trained
from imhoff_edge.durations import format_duration
from imhoff_edge.model.file import model_size


@dataclass(frozen=True)
class Files:
    model: Path


def save_outcome(trained: Trained, settings: SensorSettings, path: Path) -> Files:
    save_model(trained.model, path)
    return Files(path)


def summarise(trained: Trained, files: Files) -> dict[str, object]:
    model, trial = trained.model, trained.trial
    return {
        "verdict": model.verdict.status,
        "summary": model.verdict.summary,
        "advice": trained.judgement.advice,
        "target": model.target.name,
        "unit": model.target.unit,
        "inputs": {item.name: item.weight for item in model.inputs},
        "step": format_duration(model.step),
        "coefficients": model_size(model),
        "results": len(trained.record.results),
        "results_held_out": len(trial.truth),
        "rmse": model.verdict.error,
        "rmse_without_lab": trial.error(trial.raw),
        "coverage": trial.coverage,
        "baselines": [asdict(comparison) for comparison in trained.judgement.comparisons],
        "suspected_typos": trained.typos.values.tolist(),
        "notes": trained.notes,
        "files": {kind: str(path) for kind, path in vars(files).items() if path},
    }


def describe(trained: Trained, files: Files) -> str:
    model, trial = trained.model, trained.trial
    errors = {"this model": model.verdict.error, "this model, with no lab results": trial.error(trial.raw)}
    errors |= {comparison.baseline: comparison.error for comparison in trained.judgement.comparisons}
    inputs = sorted(model.inputs, key=lambda item: -item.weight)
    typos = ", ".join(f"{value:g}" for value in trained.typos.values[:8])
    lines = [
        *(f"Note: {note}" for note in trained.notes),
        *([f"Note: left out as likely typos: {typos}."] if typos else []),
        f"{model.target.name}: {model.verdict.status.upper()}",
        model.verdict.summary,
        "",
        f"  {'RMSE in time order':<34}{model.target.unit}",
        *(f"  {name:<34}{error:.4g}" for name, error in errors.items()),
        "",
        f"The 90% interval held {trial.coverage:.0%} of those results.",
        "Inputs: " + ", ".join(f"{item.name} {item.weight:.0%}" for item in inputs),
        *(f"Next: {advice}" for advice in trained.judgement.advice),
    ]
    wrapped = (textwrap.fill(line, 100, subsequent_indent="  ") for line in lines)
    return "\n".join([*wrapped, *(f"Wrote {path}" for path in vars(files).values() if path)])
