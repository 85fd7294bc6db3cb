"""Telling what a source is, and what a destination asks for. Nothing else does either."""

import stat
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from interop.api.appearance import BINARY, DAMAGED, EMPTY, TEXT, appearance, known_thing
from interop.errors import InteropError, UnknownFormatError, attributed_to, require_choice
from interop.formats import FORMATS, form_of, forms
from interop.formats.common.declaration import Form, Match, Shape, Verb, unzipped
from interop.formats.common.probe import Probe
from interop.storage.journals import is_buffer
from interop.storage.listing import data_within, expand
from interop.storage.places import Place, StrPath, place_of
from interop.storage.staging import SHARDS, has_manifest, names_folder, require_finished

_LOOKED_AT = 64  # The files of a folder that are asked what it holds.
_TABLES = ("records", "sequences", "examples")
_OF_EXAMPLES = {"inputs", "targets", "subset", "fill_missing"}
_OF_TABLES = {"classes", "split", "sample", "shuffle", "batch_size", "shard_size", "ignore_columns"}
_PACKED = rb"\x1f\x8b|x[\x01\x5e\x9c\xda]|PK|.{257}ustar"


class Evidence(NamedTuple):
    """What the recognisers made of one file or folder."""

    name: str
    matches: list[tuple[Match, Form]]
    looks: str
    is_damaged: bool = False
    """Whether its gzip, tar or zip is broken or empty, so that only its name can tell."""

    def best(self, among: Sequence[Form], least: Match = Match.LIKELY) -> Form | None:
        """Of two equally good matches the suffix decides, and without that it is an error."""
        ranks = [
            ((match, form.has_suffix(self.name)), form)
            for match, form in self.matches
            if match >= least and form in among
        ]
        tied = [form for rank, form in ranks if rank == max(rank for rank, _ in ranks)]
        if len({form.format for form in tied}) > 1:
            raise UnknownFormatError(
                f"it could hold {' or '.join(map(str, tied))}; say which with --from (format=)"
            )
        return tied[0] if tied else None

    def by_name(self, among: Sequence[Form]) -> Form | None:
        """The suffix of `games.sgf.gz` is `.sgf` rather than `.gz`."""
        stems = (unzipped(self.name), self.name.lower())
        return next((f for stem in stems for f in among if stem.endswith(f.suffixes)), None)

    @property
    def is_nondescript(self) -> bool:
        """Whether nothing speaks against its being a damaged file of any format."""
        return not self.matches and (self.is_damaged or self.looks.endswith((BINARY, TEXT)))


def identify(source: "StrPath | Place", format: str | None = None, kind: str | None = None) -> Form:
    """The format and kind of a file, a folder or a glob's first match, within what was said."""
    among, place = forms(kind, format), expand([source])[0]
    with attributed_to(place):
        if place.is_dir():
            return _of_folder(place, among, is_named=bool(format))
        return choose(examine(place), among, is_named=bool(format))


def identify_for(
    options: Collection[str], source: StrPath, format: str | None, kind: str | None
) -> Form:
    """As `identify`, but tables and arrays are examples if the `options` are for those."""
    if not kind and not _OF_EXAMPLES.isdisjoint(options):
        kind = "examples"
    try:
        form = identify(source, format, kind)
    except UnknownFormatError:
        if format or not (owner := _owner_of(options, source)):
            raise
        form = identify(source, owner, kind)
    if not (kind or form.is_lone) and form.kind == "tensors" and not _OF_TABLES.isdisjoint(options):
        return FORMATS[form.format].forms.get("examples", form)
    return form


def _owner_of(options: Collection[str], source: StrPath) -> str | None:
    """The format that alone has one of these options, for text that nothing else claims."""
    takers = ({form.format for form in forms() if name in form.read.names} for name in options)
    owners = {each.pop() for each in takers if len(each) == 1}
    if len(owners) != 1 or (place := expand([source])[0]).is_dir():
        return None
    found = examine(place)
    return owners.pop() if not found.matches and found.looks.endswith(TEXT) else None


def doubt_about(form: Form, sources: Sequence[StrPath], options: Collection[str]) -> str | None:
    """The question to ask, if the sources could as well be examples as one sequence."""
    if not form.settled_by or set(form.settled_by) & set(options) or len(sources) > 1:
        return None
    if len(places := expand(sources)) > 1 or places[0].is_dir() or "*" in str(sources[0]):
        return None
    return (
        f"{places[0]}: is each row an example, or a step of one sequence? For examples give "
        "--targets COLUMN (read_examples), and for a sequence --kind sequences (read_sequences)"
    )


def examine(place: Place) -> Evidence:
    if not (place.is_dir() or stat.S_ISREG(place.stat().st_mode)):
        raise InteropError(
            "it is a pipe or a device, which cannot be read twice; save it to a file"
        )
    probe = Probe.of(place)
    found = Evidence(
        place.name,
        _matches(probe, forms()),
        appearance(probe),
        not probe.head or probe.members is None,
    )
    is_settled = any(match is Match.CERTAIN or probe.is_zip for match, _ in found.matches)
    found = found if is_settled or not probe.starts(_PACKED) else _unpacked(place, found)
    return found._replace(matches=_networks(found.matches) or found.matches)


def choose(evidence: Evidence, among: Sequence[Form], is_named: bool) -> Form:
    """`is_named` says that `among` are those of the format which the user named."""
    if form := evidence.best(among, Match.IF_NAMED if is_named else Match.LIKELY):
        return form
    other = evidence.best(forms(), Match.CERTAIN if is_named else Match.LIKELY)
    # Another kind in the same files: they may read as both, or the reader can say what is lacking.
    for form in (form for form in among if other and form.format == other.format):
        if evidence.best([form], Match.IF_NAMED) or (
            other and form.suffixes == other.suffixes != ()
        ):
            return form
    if is_named and not (other and any(form.recognise for form in among)):
        return next((form for form in among if form.kind == "tensors"), among[0])
    if other:
        wanted = among[0].format if is_named and other.format != among[0].format else among[0].kind
        raise UnknownFormatError(f"it holds {other}, not {wanted}")
    unsigned = [form for form in among if not form.recognise and evidence.looks == BINARY]
    if form := evidence.by_name(among if evidence.is_damaged else unsigned):
        return form
    named = evidence.by_name(among)
    hint = f", although its name suggests {named.format}" if named else ""
    raise unknown(f"it looks like {evidence.looks}{hint}", among)


def unknown(finding: str, among: Iterable[Form]) -> UnknownFormatError:
    tried = dict.fromkeys(form.format for form in among)
    others = ", ".join(name for name in FORMATS if name not in tried)
    return UnknownFormatError(
        f"cannot tell its format: {finding}. Its content and name were tried as "
        f"{', '.join(tried)}; if it is one of these, say which with --from (format=)"
        + (f". Other kinds of data are read from {others}" if others else "")
    )


def _matches(probe: Probe, among: Iterable[Form]) -> list[tuple[Match, Form]]:
    """Another thing's signature counts for more than a suffix or a weak sign."""
    answers = ((form.recognise(probe), form) for form in among if form.recognise)
    least = Match.CERTAIN if known_thing(probe) else Match.IF_NAMED
    matches = ((Match.CERTAIN if each is True else Match(each), form) for each, form in answers)
    return [(match, form) for match, form in matches if match >= least]


def _networks(matches: list[tuple[Match, Form]]) -> list[tuple[Match, Form]]:
    """An engine's network may pass for a table, or have the suffix of chunks, but is neither."""
    return [(match, form) for match, form in matches if form.kind == "model" and form.is_packable]


def _unpacked(place: Place, found: Evidence) -> Evidence:
    """With what its first recognised member or its inflated content says."""
    from interop.storage.inflation import DAMAGE
    from interop.storage.streams import streams

    packable, is_empty = [form for form in forms() if form.is_packable], True
    networks: list[tuple[Match, Form]] = []  # An archive of records may hold their maker too.
    try:
        with closing(streams(place, lambda member: True)) as members:
            for member in members:
                try:
                    inner = Probe(member.name.rpartition("/")[2], member.head)
                except DAMAGE:
                    found, is_empty = found._replace(looks=DAMAGED, is_damaged=True), False
                    continue
                matches = _matches(inner, packable)
                if _networks(matches):
                    networks = networks or matches
                elif matches:
                    return found._replace(matches=[*found.matches, *matches])
                if is_empty and inner.head:
                    found, is_empty = (
                        found._replace(looks=f"an archive of {appearance(inner)}"),
                        False,
                    )
    except DAMAGE:
        found, is_empty = found._replace(is_damaged=True), False
    found = found._replace(matches=[*found.matches, *networks])
    return found._replace(looks=EMPTY, is_damaged=True) if is_empty else found


def _of_folder(folder: Place, among: Sequence[Form], is_named: bool) -> Form:
    if is_buffer(folder):
        marked = Evidence("", [(Match.CERTAIN, form_of(SHARDS, "records"))], "")
        return choose(marked, among, is_named)
    require_finished(folder)
    if has_manifest(folder):
        from interop.formats.common.exports.manifest import read_json

        with suppress(InteropError):  # Its reader reports the damage.
            match read_json(folder):
                case {"kind": str(kind), "format": str(format)}:
                    listed = Evidence("", [(Match.CERTAIN, form_of(format, kind))], "")
                    return choose(listed, among, is_named)
        return among[0]
    if form := examine(folder).best(among):
        return form
    files = [file for file in data_within(folder) if file.is_file()]
    one_of_each = {file.suffix: file for file in files}.values()
    least = Match.IF_NAMED if is_named else Match.LIKELY
    held = []
    for file in dict.fromkeys([*files[:_LOOKED_AT], *one_of_each]):
        with attributed_to(file), suppress(UnknownFormatError):
            held.append(examine(file).best(among, least))
    # A folder of records often has a CSV file or a NumPy array among them.
    datasets = [form for form in among if form in held and form.kind in _TABLES]
    if datasets or is_named or among[0].kind in ("records", "examples"):
        return (datasets or among)[0]  # The search for records says best what is not there.
    raise unknown("it is a folder with nothing of the kind in it", among)


class Destination(NamedTuple):
    form: Form
    write: Verb
    is_folder: bool


def destination_of(path: StrPath, format: str | None, kind: str) -> Destination:
    """The format follows from the suffix, unless `format` names it."""
    place, writable = place_of(path), [form for form in forms(kind) if form.write]
    if format:
        form = next((form for form in forms(kind) if form.format == format), None)
    elif names_folder(path) and any(form.is_default for form in writable):
        form = next(form for form in writable if form.is_default)
    else:
        form = Evidence(place.name, [], "").by_name([*writable, *forms(kind)])
    choices = tuple(form.format for form in writable)
    if format and not form:
        require_choice("format" if kind == "records" else f"{kind} format", format, choices)
    if not form:
        raise InteropError(
            f"{place}: cannot tell the format to write from this name; "
            f"choose one of {', '.join(choices)} with --to (format=)"
        )
    if not form.write:
        raise InteropError(f"the {form.format} format can be read, but not written")
    is_folder = form.shape is Shape.FOLDER or (form.shape is not Shape.FILE and names_folder(path))
    return Destination(form, form.write, is_folder)
