"""Changing the model of a sensor. A running gateway notices, and makes the change between two polls."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from imhoff_edge.errors import InputError, naming, suggestion
from imhoff_edge.gateway.lineup import Post, check_model, find_posts
from imhoff_edge.model.file import bounded_bytes, read_model
from imhoff_edge.model.manifest import Model
from imhoff_edge.settings.records import Settings
from imhoff_edge.store.shelf import Choice, Installs, Shelf
from imhoff_edge.texts import units_differ

STEPS_KEPT = 10


class Change(NamedTuple):
    sensor: str
    before: Choice
    after: Choice


def install(settings: Settings, path: Path, shadow: bool = False, address: int | None = None) -> list[Change]:
    """Give a model to the sensors of its target. Nothing changes unless it passes every check."""
    data = bounded_bytes(path)
    model = read_model(data, str(path))
    every = find_posts(settings)
    with naming(str(path)):
        posts = _chosen(every, model.target.name, address)
        for post in posts:
            check_model(model, post.settings, settings, shadow)
            _check_units(model, post.base)
    shelf, changes = Shelf(settings.state_dir), []
    with shelf.changing() as installs:
        shelf.put(model.id, data)
        for post in posts:
            choices = post.choices(installs)
            before = choices[-1]
            served, second = (before.served, model.id) if shadow else (model.id, before.shadow)
            after = Choice(served, None if second == served else second)
            if after != before:
                installs[post.name] = Installs(post.base.id, (*choices[1:], after)[-STEPS_KEPT:])
            changes.append(Change(post.name, before, after))
    return changes


def roll_back(settings: Settings, target: str | None = None, address: int | None = None) -> list[Change]:
    """Undo the last install, whether it was to serve or in shadow."""
    posts, shelf, changes = find_posts(settings), Shelf(settings.state_dir), []
    posts = _chosen(posts, target, address) if target or address is not None else posts
    if not (posts := [post for post in posts if len(post.choices(shelf.installs())) > 1]):
        raise InputError("No model has been installed, so there is nothing to roll back.")
    with shelf.changing() as installs:
        for post in _chosen(posts, None, None):
            *earlier, before = post.choices(installs)
            if (key := earlier[-1].served) != post.base.id:
                with naming(f"the earlier model {key}"):
                    check_model(shelf.load(key), post.settings, settings)
            installs[post.name] = Installs(post.base.id, tuple(earlier[1:]))
            changes.append(Change(post.name, before, earlier[-1]))
    return changes


def _chosen(posts: Sequence[Post], target: str | None, address: int | None) -> list[Post]:
    """Sensors that have the same model in the settings change together."""
    targets = [post.target for post in posts]
    if target is not None and target not in targets:
        raise InputError(f"the gateway has no sensor of {target!r}.{suggestion(target, targets)}")
    found = [p for p in posts if target in (None, p.target) and address in (None, p.settings.address)]
    if not found:
        raise InputError(f"the gateway has no such sensor at address {address}.")
    if len({post.base.id for post in found}) > 1:
        places = ", ".join(f"{post.target!r} at {post.settings.address}" for post in found)
        option = "--target" if len({post.target for post in found}) > 1 else "--address"
        raise InputError(f"say which sensor with {option}: {places}.")
    return found


def _check_units(new: Model, old: Model) -> None:
    """The instruments and the PLC are set up for the units of the model in the settings."""
    units = {old.target.name: old.target.unit} | {item.name: item.unit for item in old.inputs}
    for name, unit in [(new.target.name, new.target.unit), *((item.name, item.unit) for item in new.inputs)]:
        if units_differ(unit, usual := units.get(name, "")):
            raise InputError(
                f"it has {name!r} in {unit}, but this gateway has it in {usual}. "
                "To change a unit, name the new model in the settings."
            )


def describe(change: Change) -> str:
    sensor, before, after = change
    shadow = f", with {after.shadow} in shadow" if after.shadow else ""
    if before == after:
        return f"{sensor!r} already has model {after.served}{shadow}."
    return (
        f"{sensor!r} gets model {after.served}{shadow}. A running gateway takes that up within moments: "
        f"register 16 of the block then reads 0x{after.served[:8]}."
    )
