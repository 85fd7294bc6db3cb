"""DL4J and ND4J."""

from interop.formats.common.declaration import (
    CHECKSUMS,
    INPUT_SHAPE,
    RECORD_BATCHES,
    SEQUENCE_BATCHES,
    Form,
    Format,
    Match,
    Option,
    Shape,
    Verb,
    example_export,
)

_ARRAY = rb"\0(?:\x10MIXED_DATA_TYPES|\nLONG_SHAPE|\x07JAVACPP|\x04HEAP|\x06DIRECT)"
_OF_RANK_4 = rb"(?:.{8}\0\x04LONG\0{7}|.{4}\0\x03INT\0{3})\x04"
_DATA_SET = rb"(?:[\x01-\x3f]|(?:\0\0..){4})" + _ARRAY
_PLANES_AND_TWO_LABELS = rb"\0\0\0\x01\0\0\0\x02.{8}" + _ARRAY + _OF_RANK_4
_NORMALIZER = Option("normalizer", bool, True, "Whether a stored normaliser joins the model.")
_FEATURE_MASKS = Option(
    "feature_masks", bool, False, "Adds an input for the mask of each sequence."
)
_MULTI = Option("multi", bool, False, "A MultiDataSet even where a DataSet would do.")

FORMAT = Format(
    __name__,
    "DL4J's data sets, arrays and model zips",
    Form(
        "records",
        Verb("records.read", (CHECKSUMS,)),
        Verb("records.write", RECORD_BATCHES),
        recognise=lambda probe: probe.starts(_PLANES_AND_TWO_LABELS),
        shape=Shape.FOLDER,
        is_export=True,
    ),
    example_export(_MULTI),
    Form(
        "sequences",
        Verb("sequences.read"),
        Verb("sequences.write", (SEQUENCE_BATCHES, _MULTI)),
        recognise=lambda probe: probe.starts(_DATA_SET) and Match.LIKELY,
        shape=Shape.EITHER,
        is_export=True,
    ),
    Form(
        "tensors",
        Verb("tensors.read"),
        Verb("tensors.write"),
        recognise=lambda probe: probe.starts(_ARRAY),
        is_lone=True,
    ),
    Form(
        "model",
        Verb("model.read", (INPUT_SHAPE, _NORMALIZER, _FEATURE_MASKS)),
        Verb("model.write"),
        (".zip",),
        lambda probe: probe.has("configuration.json", "coefficients.bin"),
    ),
)
