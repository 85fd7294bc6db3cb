"""Keras, read and written without Keras.

Reading: `config` parses the JSON, `dialects` gives it Keras 3's words, `reader` walks it with the
rules in `layers`, and `weights` finds each layer's arrays through `hdf5`. `writing` goes back.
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
            (
                INPUT_SHAPE,
                Option("seed", int, None, "That of untrained weights, which JSON then gets."),
            ),
            needs=("outputs", "weights"),
        ),
        Verb("model.write"),
        (".keras", ".json", ".h5"),
        _recognise,
        opened_by="keras",
        siblings=Verb("model.siblings"),
    ),
)
