"""Keras, read and written without Keras.

Reading: `config` parses the JSON, `dialects` gives it Keras 3's words, `reader` walks it with the
rules of `layers`, `images` and `padding`, and `weights` finds each layer's arrays through `hdf5`.
Writing: `writer` and `windows` choose Keras layers, and `functional` stores them.
"""

from interop.formats.common.declaration import INPUT_SHAPE, Form, Format, Option, Verb
from interop.formats.common.probe import Probe

_IN_HDF5 = rb"\x89HDF\r\n\x1a\n.*?(?:keras_version|model_config|layer_names|nb_layers|\0vars\0)"


def _recognise(probe: Probe) -> bool:
    return (
        probe.has("config.json", "model.weights.h5" if probe.is_folder else "metadata.json")
        or (probe.has("config.json") and probe.ends(".keras"))
        or probe.starts(_IN_HDF5)
        or {"class_name", "config"} <= probe.json_keys
    )


FORMAT = Format(
    __name__,
    "Keras models, as JSON, .keras or .h5",
    Form(
        "model",
        Verb(
            "model.read",
            (INPUT_SHAPE, Option("seed", int, 0, "That of untrained weights.")),
            needs=("outputs", "weights"),
        ),
        Verb("model.write"),
        (".keras", ".json", ".h5"),
        _recognise,
        siblings=Verb("model.siblings"),
    ),
)
