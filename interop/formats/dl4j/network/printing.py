"""Vertices as the `configuration.json` of DL4J 1.0.0-M2.1."""

from interop.formats.dl4j.network.vertices import (
    ACTIVATIONS,
    CROPPINGS,
    IN_PLACE,
    JAR,
    PADDINGS,
    POOLS,
    UPSAMPLINGS,
    WRAPPED,
    Network,
    Options,
    Vertex,
)

CONF = "org.deeplearning4j.nn.conf"
_KERAS_PREPROCESSORS = ("PermutePreprocessor", "ReshapePreprocessor")
_DEFAULTS = {"optimizationAlgo": "STOCHASTIC_GRADIENT_DESCENT", "seed": 0, "dataType": "FLOAT"}
_TRAINING = {
    "iupdater": {
        "@class": "org.nd4j.linalg.learning.config.Adam",
        "learningRate": 1e-3,
        "beta1": 0.9,
        "beta2": 0.999,
        "epsilon": 1e-8,
    },
    "weightInitFn": {"@class": "org.deeplearning4j.nn.weights.WeightInitXavier"},
    "regularization": [],
    "regularizationBias": [],
    "gradientNormalization": "None",
}
_UNTRAINED = ("GlobalPoolingLayer", *POOLS, *PADDINGS, *CROPPINGS, *UPSAMPLINGS)
_PACKAGES = {
    **dict.fromkeys(CROPPINGS, "convolutional."),
    **dict.fromkeys(("SimpleRnn", "LastTimeStep"), "recurrent."),
    **dict.fromkeys(("FrozenLayer", "FrozenLayerWithBackprop"), "misc."),
    **dict.fromkeys(("LastTimeStepVertex", "ReverseTimeSeriesVertex"), "rnn."),
}


def activation(kind: str = "Identity", alpha: float | None = None) -> Options:
    name, parameter = ACTIVATIONS[kind]
    function = {"@class": f"org.nd4j.linalg.activations.impl.Activation{name}"}
    return {"activationFn": function if alpha is None else {**function, parameter: alpha}}


def is_sequence(network: Network) -> bool:
    """Whether a `MultiLayerNetwork` can hold it."""
    flow = [*network.inputs, *(vertex.name for vertex in network.vertices)]
    return (
        [*(vertex.inputs for vertex in network.vertices), network.outputs] == [[x] for x in flow]
        and all(vertex.is_layer or vertex.is_preprocessor for vertex in network.vertices)
        and not any(vertex.stops and not vertex.is_layer for vertex in network.vertices)
    )


def configuration(network: Network) -> Options:
    own = (_sequence if is_sequence(network) else _graph)(network)
    return {"backpropType": "Standard", "cacheMode": "NONE", "dataType": "FLOAT", **own}


def _sequence(network: Network) -> Options:
    confs: list[Options] = []
    before: dict[int, list[Options]] = {}
    for vertex in network.vertices:
        if vertex.is_layer:
            confs.append(_layer(vertex))
        else:
            before.setdefault(len(confs), []).append(_preprocessor(vertex))
    composed = {"@class": f"{CONF}.preprocessor.ComposableInputPreProcessor"}
    # Such a layer hands on the caller's array, which the check of the workspaces then rejects.
    first = next(vertex for vertex in network.vertices if vertex.is_layer)
    starts_in_place = first.kind in IN_PLACE
    return {
        "confs": confs,
        "inferenceWorkspaceMode": "NONE" if starts_in_place else "ENABLED",
        "trainingWorkspaceMode": "NONE" if starts_in_place and first.stops else "ENABLED",
        "inputPreProcessors": {
            i: steps[0] if len(steps) == 1 else composed | {"inputPreProcessors": steps}
            for i, steps in before.items()
        },
    }


def _graph(network: Network) -> Options:
    order = [*network.inputs, *(vertex.name for vertex in network.vertices)]
    # A graph opens no workspace for an output's vertex, and this layer cannot do without one.
    ends_in_norm = any(
        vertex.kind == "BatchNormalization" and vertex.name in network.outputs
        for vertex in network.vertices
    )
    return {
        **({"inferenceWorkspaceMode": "NONE"} if ends_in_norm else {}),
        "defaultConfiguration": _DEFAULTS,
        "networkInputs": network.inputs,
        "networkOutputs": network.outputs,
        "topologicalOrder": list(range(len(order))),
        "topologicalOrderStr": order,
        "vertexInputs": {vertex.name: vertex.inputs for vertex in network.vertices},
        "vertices": {vertex.name: _vertex(vertex) for vertex in network.vertices},
    }


def _vertex(vertex: Vertex) -> Options:
    node: Options
    if vertex.is_layer:
        node = {"@class": f"{CONF}.graph.LayerVertex", "layerConf": _layer(vertex)}
    elif vertex.is_preprocessor:
        node = {"@class": f"{CONF}.graph.PreprocessorVertex", "preProcessor": _preprocessor(vertex)}
    else:
        node = _class("graph", vertex.kind) | vertex.options
    is_wrapped = vertex.stops and not vertex.is_layer
    return _class("graph", "FrozenVertex") | {"underlying": node} if is_wrapped else node


def _layer(vertex: Vertex) -> Options:
    name = {"layerName": vertex.name}
    layer = _class("layers", vertex.kind) | name
    if vertex.kind not in _UNTRAINED:
        layer |= activation() | (_TRAINING if vertex.kind != "ActivationLayer" else {})
    layer |= vertex.options
    wrappers = dict(vertex.wrappers)
    if vertex.stops or vertex.frozen:
        wrappers = {"FrozenLayer" if vertex.stops else "FrozenLayerWithBackprop": {}, **wrappers}
    # A name must be set after what is wrapped, and a frozen layer gets its options in reverse.
    for kind, options in reversed(wrappers.items()):
        layer = (
            _class("layers", kind)
            | (name if kind.startswith("Frozen") else {})
            | options
            | {WRAPPED[kind]: layer}
            | name
        )
    # Only by this list does DL4J know that a variance is stored, and not its logarithm.
    variables = ["gamma", "beta", "mean", "var"] if vertex.kind == "BatchNormalization" else []
    first = 2 if vertex.options.get("lockGammaBeta") else 0
    return {"layer": layer, "variables": variables[first:], **_DEFAULTS}


def _class(package: str, kind: str) -> Options:
    own = f"{CONF}.{package}.{_PACKAGES.get(kind, '')}{kind}"
    return {"@class": kind if kind.startswith(JAR) else own}


def _preprocessor(vertex: Vertex) -> Options:
    for_keras = vertex.kind in _KERAS_PREPROCESSORS
    package = "org.deeplearning4j.preprocessors" if for_keras else f"{CONF}.preprocessor"
    return {"@class": f"{package}.{vertex.kind}", **vertex.options}
