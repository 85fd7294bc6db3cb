"""Bringing a folder of shards up to date with its sources."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, cast

from interop.api.destinations import require_apart
from interop.api.selection import Selection
from interop.api.sources import Found, find
from interop.errors import InteropError, attributed_to
from interop.formats.common.shard_manifest import ShardManifest
from interop.records import scaled
from interop.records.encoding import Encoding, as_encoding
from interop.records.layout import FixedLayout, widest
from interop.records.parts import nothing_kept
from interop.records.table import FixedTable, Progress
from interop.shards.executors import Executor, executor_of
from interop.shards.inventory import Inventory, inventory_of, manifest_to_extend
from interop.shards.jobs import WideInput
from interop.shards.ledger import Ledger
from interop.shards.plan import Plan
from interop.shards.publish import Update, complete, publish
from interop.shards.recipe import Input, Opened, Recipe
from interop.storage.leftovers import UNFINISHED
from interop.storage.listing import Paths
from interop.storage.places import Place, StrPath, place_of
from interop.storage.staging import has_manifest, naming_write_errors, work_folder


class Conversion(NamedTuple):
    manifest: ShardManifest
    added: int
    """The records that the folder did not hold before."""
    written: int
    """The shards that this run wrote."""
    resumed: int
    """The shards that an interrupted run had finished."""
    renamed: int
    """The sources left out since the folder holds the same bytes under another name."""


def convert_to_shards(
    paths: Paths,
    folder: StrPath,
    format: str | None = None,
    *,
    encoding: Encoding | str | None = None,
    drop: Sequence[str] = (),
    compression: str = Recipe.compression,
    shard_size: int = Recipe.shard_size,
    planes: str | None = None,
    overwrite: bool = False,
    executor: str = "local",
    address: str | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Conversion:
    """Convert sources into a folder of Arrow shards, doing only what the folder still lacks.

    `format` and `options` are those of `read_records`. `docs/scale.md` has the rest.

        added = interop.convert_to_shards("chunks/", "run", skip_bad=True).added
    """
    wanted = as_encoding(encoding) if encoding else None
    recipe = Recipe(wanted, options, Selection(drop), 0, compression, shard_size, planes)
    with executor_of(executor, address, workers, progress) as runner:
        prepare(place := place_of(folder), overwrite)
        found = find(paths, format, without=growing([place], overwrite))
        require_apart(found.places, [place])
        return convert_found(found, [place], [recipe], runner, overwrite)[0]


def prepare(folder: Place, overwrite: bool) -> None:
    """Settle a run that was cut off in its last step, and refuse a folder that cannot be used.

    That comes before the sources are listed, since the folder may be one of them.
    """
    with naming_write_errors(folder):
        if not isinstance(folder, Path):
            from interop.storage.upload import undo_unfinished

            with attributed_to(folder):
                undo_unfinished(folder)
        if folder.is_dir() and (folder / UNFINISHED).exists():
            with (ledger := Ledger(work_folder(folder), False)).held():
                complete(folder.resolve(), ledger)
    manifest_to_extend(folder, overwrite)


def growing(folders: Sequence[Place], overwrite: bool) -> list[Place]:
    """Those that keep what they hold, and so are no source even if they lie within one."""
    return [] if overwrite else [each.resolve() for each in folders if has_manifest(each)]


def convert_found(
    found: Found,
    folders: Sequence[Place],
    recipes: Sequence[Recipe],
    executor: Executor,
    overwrite: bool,
    obsolete: Sequence[Place] = (),
) -> list[Conversion]:
    """Each folder has its recipe. None changes until all their shards are finished."""
    inputs, done, updates = recipes[0].inputs(found), [], []
    with naming_write_errors(folders[0]), ExitStack() as ledgers:
        for named, recipe in zip(folders, recipes, strict=True):
            ledger = Ledger(work_folder(named), recipe.skips_bad)
            ledgers.enter_context(ledger.held())
            before = manifest_to_extend(named, overwrite)
            conversion, moves = _make_shards(named, before, recipe, inputs, ledger, executor)
            done.append(conversion)
            if moves or conversion.manifest != before:
                updates.append(
                    (Update(named.resolve(), ledger, conversion.manifest, moves), before)
                )
        for update, before in updates:
            if manifest_to_extend(update.folder, overwrite) != before:
                raise InteropError(f"{update.folder}: another conversion has changed it; run again")
        manifest = done[0].manifest
        if manifest.first_skip and not any(each.manifest.records for each in done):
            raise nothing_kept(manifest.skipped, manifest.first_skip)
        publish([update for update, _ in updates], [folder.resolve() for folder in obsolete])
    return done


def _make_shards(
    named: Place,
    before: ShardManifest | None,
    recipe: Recipe,
    inputs: list[Input],
    ledger: Ledger,
    executor: Executor,
) -> tuple[Conversion, dict[str, str]]:
    """Fill the ledger. Also returns the name that each new shard has there."""
    with attributed_to(named):
        held = inventory_of(named.resolve(), before, recipe, inputs)
    opened = _opened(recipe, held.new)
    if before and not before.records and _differs(before.layout, opened):
        held = inventory_of(named, None, recipe, inputs)  # Its layout was only a guess.
        opened = _opened(recipe, held.new)
    ledger.sweep()
    while True:
        layout = scaled.in_form(_layout_for(held, opened, ledger.read().wide), recipe.planes)
        if (
            recipe.planes
            and held.manifest
            and scaled.is_scaled(layout) != scaled.is_scaled(held.manifest.layout)
        ):
            raise InteropError(
                f"{named}: the shards' planes are not {recipe.planes}; {held.afresh}"
            )
        plan = Plan(recipe, ledger, held, layout)
        resumed = len(plan.waiting)
        try:
            _carry_out(plan, executor, opened)
            break
        except WideInput as error:
            ledger.note_wide(error.args[0])
    # A job that needs only the start of an input has not seen whether that changed.
    for given in [*held.new, *filter(None, held.old if held.lost else ())]:
        given.require_unchanged()
    manifest, moves = plan.manifest()
    added = manifest.records - (before.records if before else 0)
    return Conversion(manifest, added, len(moves) - resumed, resumed, held.renamed), moves


def _opened(recipe: Recipe, inputs: list[Input]) -> dict[str, Opened]:
    return dict(zip(map(recipe.key_of, inputs), recipe.open(inputs), strict=True))


def _differs(layout: FixedLayout, opened: dict[str, Opened]) -> bool:
    return any(each.records.narrowest_layout != layout for each in opened.values())


def _layout_for(held: Inventory, opened: dict[str, Opened], wide: set[str]) -> FixedLayout:
    layout = held.manifest and held.manifest.layout
    for key, (records, source, _) in opened.items():
        own = records.narrowest_layout
        if layout and own != layout and _is_empty(records):
            continue  # Without records, its layout is only a guess.
        own = own.with_planes(widest([own.planes.dtype, "uint8"])) if key in wide else own
        with attributed_to(source.parts[0].source if source.parts else "an empty dataset"):
            if layout and layout.kind != own.kind:
                raise InteropError(f"the shards hold {layout.kind}, not {own.kind}; {held.afresh}")
            layout = layout.joined(own) if layout else own
            if held.manifest and layout != held.manifest.layout:
                raise InteropError(
                    f"its planes need {layout.columns[0].dtype}, but the shards have "
                    f"{held.manifest.layout.columns[0].dtype}; {held.afresh}"
                )
    return cast(FixedLayout, layout)


def _is_empty(records: FixedTable[Any]) -> bool:
    return not any(next(part.batches(), None) for part in records.parts)


def _carry_out(plan: Plan, executor: Executor, opened: dict[str, Opened]) -> None:
    if executor.spreads:
        executor.run(plan.counting(), opened)
        plan.refresh()
    executor.run(list(plan.writing(executor.spreads)), opened)
    plan.refresh()
    if rest := plan.counting():  # Inputs at whose end no job arrived.
        executor.run(rest, opened)
        plan.refresh()
