"""Writes the vectors of `schemas/buffer.md` and of symmetries. They are frozen once committed."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

import interop
from interop import Encoding, Records, RecordWriter
from interop.formats.common.buffer.writes import Writes
from interop.loader.order import default_window
from interop.records.encoding import geometry_of
from interop.records.layout import Column
from interop.records.symmetries import GROUPS, Sources
from interop.records.turning import Turn, role_of

RANDOM = np.random.default_rng(19)
ROLES = {
    **dict.fromkeys(("owner", "flat", "stacked", "last", "flat_last"), "board"),
    **dict.fromkeys(("replies", "replies_last"), "policy"),
    **{"played": "move", "line": "move", "ko": "point", "clock": "fixed"},
}


def symmetric(symmetries: Any, dtype: str, height: int, width: int, moves: int) -> Records:
    def numbers(kind: str, *shape: int, top: int = 100) -> Any:
        return RANDOM.integers(0, top, (5, *shape)).astype(kind)

    points = height * width
    return Records.from_arrays(
        numbers(dtype, 3, height, width, top=2 if dtype == "bool" else 100),
        numbers("f4", moves) / 128,
        numbers("f4", top=3) - 1,
        encoding=Encoding("game", symmetries=symmetries, columns=ROLES),
        owner=numbers("i1", height, width),
        flat=numbers("f4", points),
        stacked=numbers("bool", 2, height, width, top=2),
        last=numbers("u1", height, width, 2),
        flat_last=numbers("i2", points, 2),
        replies=numbers("f4", 2, moves),
        replies_last=numbers("i4", moves, 2),
        played=np.array([0, 1, moves - 1, -1, moves]),
        line=numbers("i2", 3, top=moves),
        ko=np.array([0, 1, points - 2, -1, points], "i4"),
        clock=numbers("i4", moves),
        legal=numbers("bool", moves, top=2),
    )


def write_symmetries(folder: Path) -> None:
    tables = [
        {"points": RANDOM.permutation(12), "moves": RANDOM.permutation(5), "planes": [1, 2, 0]},
        {"points": RANDOM.permutation(12), "moves": RANDOM.permutation(5)},
    ]
    cases: dict[str, tuple[Any, str, int, int, int]] = {
        "mirror-columns": ("mirror", "bool", 6, 7, 7),
        "mirror-columns-pass": ("mirror", "u1", 3, 4, 5),
        "mirror-points-pass": ("mirror", "bool", 5, 5, 26),
        "half-turn-points": ("half-turn", "f4", 3, 5, 15),
        "half-turn-columns": ("half-turn", "bool", 3, 4, 4),
        "dihedral-points": ("dihedral", "bool", 3, 3, 9),
        "dihedral-points-pass": ("dihedral", "bool", 8, 8, 65),
        "tables": (tables, "bool", 3, 4, 5),
        "tables-square": ([(RANDOM.permutation(9), RANDOM.permutation(10))], "bool", 3, 3, 10),
    }
    for name, case in cases.items():
        records = symmetric(*case)
        interop.write_records(records, folder / f"{name}.arrow", compression="none")
        encoding, data = records.encoding, records.to_numpy()
        geometry = geometry_of(records.layout.planes.shape, case[-1])
        sources = Sources.of(geometry, encoding.tables or encoding.group)
        turned = {}
        for number in GROUPS.get(encoding.group, range(len(sources.points))):
            planes = data["planes"].reshape(len(records), 3, -1)[:, sources.planes[number]]
            planes = planes[:, :, sources.points[number]].reshape(data["planes"].shape)
            turned[f"{number}.planes"] = planes.astype("f4")
            turned[f"{number}.policy"] = data["policy"][:, sources.moves[number]]
            for column in records.layout.extras:
                values = data[column.name]
                if (role := role_of(column, encoding, geometry)) and role != "fixed":
                    turn = Turn.of(role, column, geometry, sources)
                    values = turn(values, np.full(len(values), number))
                turned[f"{number}.{column.name}"] = values
        interop.write_tensors(turned, folder / f"{name}.safetensors")


def rules() -> dict[str, Any]:
    windows = [
        {"planes": dtype, "shape": shape, "moves": moves}
        | {"window": default_window(Column("planes", dtype, shape).cell_bytes + 4 * moves + 4)}
        for dtype, shape, moves in [
            ("bool", (2, 6, 7), 7),
            ("bool", (18, 19, 19), 362),
            ("uint8", (17, 9, 9), 82),
            ("float32", (112, 8, 8), 1858),
        ]
    ]
    games = [
        (Encoding("game", symmetries="dihedral"), (2, 8, 8), 65),
        (Encoding("game"), (2, 8, 8), 65),
        (Encoding("game", symmetries="mirror", columns={"c": "point"}), (2, 8, 8), 65),
        (Encoding("game", symmetries="dihedral"), (2, 8, 8), 64),
        (Encoding("minigo-agz"), (17, 8, 8), 65),
        (Encoding("katago"), (22, 8, 8), 65),
    ]
    columns = [
        *(Column("x", "float32", shape) for shape in [(), (3,), (64,), (8, 8), (8, 8, 1), (2, 65)]),
        *(Column("x", dtype) for dtype in ("bool", "uint8", "string")),
        *(Column(name, "int64") for name in ("c", "n", "game", "ply")),
        Column("x", "int16", (3,)),
        Column("legal", "bool", (65,)),
        Column("global_targets", "float32", (64,)),
        Column("ownership", "int8", (64,)),
        Column("ownership", "float32", (3,)),
    ]
    roles = [
        {"encoding": {key: fact for key, fact in encoding.to_json().items() if fact}}
        | {"shape": shape, "moves": moves, "column": column.to_json()}
        | {"role": role_of(column, encoding.completed(shape, moves), geometry_of(shape, moves))}
        for encoding, shape, moves in games
        for column in columns
    ]
    return {"windows": windows, "roles": roles}


def write_buffer(folder: Path) -> dict[str, Any]:
    encoding, ids = Encoding("connect3", symmetries="mirror"), iter(range(1000))
    a, b, c = (RecordWriter(folder, encoding=encoding, append=True) for _ in range(3))

    def play(writer: RecordWriter, rows: int, top: int = 2) -> None:
        planes = RANDOM.integers(0, top, (rows, 2, 3, 5), np.uint8)
        policy, outcome = RANDOM.integers(0, 8, (rows, 5)) / 8, RANDOM.choice([-1, 1, np.nan], rows)
        writer.write(planes, policy, outcome, id=np.array([next(ids) for _ in range(rows)], "f4"))

    for writer, rows in [(a, 3), (b, 2), (a, 4), (b, 1)]:
        play(writer, rows)
    retired = Writes.of(folder).view()
    play(c, 3)
    copied = {file: file.read_bytes() for file in folder.glob(f"log-{_last_writer(folder)}*")}
    interop.tidy_buffer(folder, keep=9)
    for file, content in copied.items():  # As if the merge had been killed before deleting these.
        if file.suffix != ".open":
            file.write_bytes(content)
    play(a, 2)
    play(b, 3)
    earlier = Writes.of(folder).newest(9).view()
    for writer, rows, top in [(a, 5, 2), (b, 2, 9), (a, 1, 2), (c, 4, 2), (c, 2, 2)]:
        play(writer, rows, top)
    torn = folder / f"log-{_last_writer(folder)}-1"
    for writer in (a, b, c):
        writer.close()
    for file, cut in ((torn.with_suffix(".arrows"), 11), (torn.with_suffix(".index"), 20)):
        file.write_bytes(file.read_bytes()[:-cut])
    torn.with_suffix(".open").touch()

    writes, records = Writes.of(folder), interop.read_records(folder)
    every = records.to_numpy()["id"].astype(int).tolist()
    listed = writes.entries[["time", "writer", "rows"]].tolist()
    return {
        "writes": [[time, f"{writer:016x}", rows] for time, writer, rows in listed],
        "records": len(records),
        "planes": records.layout.planes.dtype,
        "digest": str(records.digest()),
        "newest": [
            {"n": n, "view": writes.newest(n).view(), "ids": every[-n:]} for n in (1, 5, 20, 1000)
        ],
        "resumed": [{"view": earlier, "ids": list(range(9, 18))}, {"view": retired, "ids": None}],
    }


def _last_writer(folder: Path) -> str:
    return f"{Writes.of(folder).entries['writer'][-1]:016x}"


def main(folder: Path) -> None:
    write_symmetries(folder / "symmetries")
    for name, cases in {"symmetries": rules(), "buffer": write_buffer(folder / "buffer")}.items():
        (folder / f"{name}.json").write_text(_by_lines(cases))


def _by_lines(content: dict[str, Any]) -> str:
    def lines(value: Any) -> str:
        if not isinstance(value, list):
            return json.dumps(value)
        return "[\n" + ",\n".join(f"  {json.dumps(each)}" for each in value) + "\n ]"

    return "{\n" + ",\n".join(f' "{k}": {lines(v)}' for k, v in content.items()) + "\n}\n"


if __name__ == "__main__":
    main(Path(sys.argv[1]))
