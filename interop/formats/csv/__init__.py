"""Time series and tables as delimited text. Read only."""

from interop.formats.common.declaration import (
    CHARSET,
    Form,
    Format,
    Match,
    Option,
    Verb,
    integers,
    unzipped,
)

_SUFFIXES = (".csv", ".tsv")
_DIALECT = (
    Option("dtype", str, None, "The values' type: float32 by default.", "TYPE"),
    Option("separator", str, None, "If it is not recognised; or tab, or space.", "CHARACTER"),
    Option("decimal", str, None, "The decimal mark, if it is ambiguous.", choices=(".", ",")),
    Option("header", bool, None, "Whether a row names the columns."),
    Option("header_rows", int, 1, "Lines of the header, such as names and then units."),
    Option("skip_rows", int, 0, "Lines to pass over at the top of each file."),
    CHARSET,
)
_OPTIONS = (
    Option("num_labels", int, None, "The last N values of a row are labels."),
    Option("num_features", int, None, "The first N values of a row are features."),
    Option("label_columns", str, None, "The labels, by name or by position from 1.", "A,B"),
    Option(
        "label_files",
        str,
        None,
        "A file of labels for each file of features.",
        "PATH",
        repeatable=True,
    ),
    Option("label_steps", str, None, "Where labels count.", choices=("every", "last", "sequence")),
    Option("classes", int, None, "The label is a class, by name or from 0, to be made one-hot."),
    Option("id_column", str, None, "It names each row's sequence.", "COLUMN"),
    Option("id_case", str, None, "For ids that differ only in case.", choices=("keep", "ignore")),
    Option("time_column", str, None, "It gives each row's step.", "COLUMN"),
    Option("ignore_columns", str, (), "Columns to leave out.", "A,B"),
    Option("window", integers, None, "Every sequence has these steps.", "FIRST,LAST"),
    Option("step", str, None, "What the window counts.", choices=("integer", "month", "day")),
    Option("date_order", str, None, "If dates are ambiguous.", choices=("dmy", "mdy", "ymd")),
    Option("row_per_sequence", bool, False, "A row holds all the steps of one sequence."),
    Option("blank_rows", str, None, "What they are or do.", choices=("skip", "step", "split")),
    *_DIALECT,
    Option("filesystem", None, None, "A file system of `pyarrow.fs` that the paths lie in."),
)

FORMAT = Format(
    __name__,
    "time series and tables as delimited text",
    Form(
        "sequences",
        Verb("sequences.read", _OPTIONS),
        suffixes=_SUFFIXES,
        recognise=lambda probe: unzipped(probe.name).endswith(_SUFFIXES) and Match.LIKELY,
        lists_files=True,
        settled_by=(
            "num_labels",
            "num_features",
            "id_column",
            "time_column",
            "window",
            "label_files",
            "label_steps",
            "alignment",
            "row_per_sequence",
            "blank_rows",
        ),
    ),
    Form(
        "examples",
        Verb("examples.read", _DIALECT, needs=("wishes",)),
        suffixes=_SUFFIXES,
        recognise=lambda probe: unzipped(probe.name).endswith(_SUFFIXES) and Match.IF_NAMED,
    ),
)
