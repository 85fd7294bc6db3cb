"""`configuration.json` as vertices, in DL4J's present dialect or its old one."""

from collections import defaultdict
from typing import Any

from interop.formats.dl4j.network.vertices import RECURRENT, WRAPPED, Network, Options, Vertex
from interop.models.limits import require_layers
from interop.models.names import Names
from interop.models.refusals import require

_OWN_PACKAGES = ("org.deeplearning4j.", "org.nd4j.")
_ALIASES = {  # Mostly the names that files up to 1.0.0-alpha use in place of classes.
    "activation": "ActivationLayer",
    "batchNormalization": "BatchNormalization",
    "cnnToFeedForward": "CnnToFeedForwardPreProcessor",
    "composableInput": "ComposableInputPreProcessor",
    "convolution": "ConvolutionLayer",
    "Convolution1D": "Convolution1DLayer",
    "Convolution2D": "ConvolutionLayer",
    "dense": "DenseLayer",
    "dropout": "DropoutLayer",
    "embedding": "EmbeddingLayer",
    "feedForwardToCnn": "FeedForwardToCnnPreProcessor",
    "feedForwardToRnn": "FeedForwardToRnnPreProcessor",
    "GlobalPooling": "GlobalPoolingLayer",
    "loss": "LossLayer",
    "output": "OutputLayer",
    "Pooling1D": "Subsampling1DLayer",
    "Pooling2D": "SubsamplingLayer",
    "rnnoutput": "RnnOutputLayer",
    "rnnToFeedForward": "RnnToFeedForwardPreProcessor",
    "subsampling": "SubsamplingLayer",
    "zeroPadding": "ZeroPaddingLayer",
}


def parse(configuration: Options) -> Network:
    is_sequence = "confs" in configuration
    require_layers(len(configuration["confs" if is_sequence else "vertices"]))
    return (_sequence if is_sequence else _graph)(configuration)


def typed(node: Options) -> tuple[str, Options]:
    """The class and the options of an object."""
    kind: str
    if "@class" in node:
        kind, options = node["@class"], node
        kind = kind.rpartition(".")[2] if kind.startswith(_OWN_PACKAGES) else kind
    else:
        ((kind, options),) = node.items()
    return _ALIASES.get(kind, kind), dict(options)


def _sequence(configuration: Options) -> Network:
    layers, network = [_layer(conf) for conf in configuration["confs"]], Network([])
    for i, layer in enumerate(layers):
        layer.name = network.names.claim(layer.options.get("layerName") or f"layer{i}")
    network.inputs.append(x := network.names.claim("input"))
    before = configuration.get("inputPreProcessors") or {}
    for i, layer in enumerate(layers):
        layer.inputs = [_preprocessed(network, layer.name, before.get(str(i)), x)]
        network.vertices.append(layer)
        x = layer.name
    network.outputs.append(x)
    return network


def _graph(configuration: Options) -> Network:
    inputs, vertices = configuration["networkInputs"], configuration["vertices"]
    network = Network(inputs, [], configuration["networkOutputs"], Names([*inputs, *vertices]))
    order = configuration.get("topologicalOrderStr") or _default_order(configuration)
    require(
        sorted(order) == sorted([*inputs, *vertices]),
        "its vertices form a cycle, or are not those of its topological order",
    )
    for name in filter(vertices.__contains__, order):
        vertex, sources = _unwrapped(vertices[name]), configuration["vertexInputs"][name]
        if vertex.kind == "ComposableInputPreProcessor":
            sources = [_preprocessed(network, name, vertices[name], *sources)]
            vertex.kind, vertex.options = "MergeVertex", {}
        elif vertex.kind == "LayerVertex":
            sources = [_preprocessed(network, name, vertex.options.get("preProcessor"), *sources)]
            is_frozen, vertex = vertex.frozen, _layer(vertex.options["layerConf"])
            vertex.frozen |= is_frozen
        vertex.name, vertex.inputs = name, sources
        network.vertices.append(vertex)
    return network


def _unwrapped(node: Options) -> Vertex:
    """Yet without a name and inputs."""
    kind, options = typed(node)
    if kind not in WRAPPED:
        return Vertex("", kind, options, [])
    vertex = _unwrapped(options[WRAPPED[kind]])
    if kind.startswith("Frozen"):
        vertex.frozen = True
    elif kind != "PreprocessorVertex":
        if vertex.kind not in RECURRENT or kind in vertex.wrappers:
            vertex.kind = f"{kind} of {vertex.kind}"
        vertex.wrappers = {kind: options, **vertex.wrappers}
    return vertex


def _layer(conf: Options) -> Vertex:
    vertex = _unwrapped(conf["layer"])
    options = vertex.options
    if vertex.kind == "BatchNormalization":
        # DL4J goes by this list when it loads a file, whatever the option says.
        variables = conf.get("variables")
        options["useLogStd"] = "var" not in variables if variables else options.get("useLogStd")
        options["varianceHoldsEps"] = "@class" not in conf["layer"]  # So up to 1.0.0-alpha.
    if float(options.get("dropOut", 0)) > 0 and not conf.get("useDropConnect"):
        options["idropout"] = {"Dropout": {"p": options["dropOut"]}}
    return vertex


def _preprocessed(network: Network, layer: str, node: Any, x: str) -> str:
    if node is None:
        return x
    kind, options = (vertex := _unwrapped(node)).kind, vertex.options
    if kind != "ComposableInputPreProcessor":
        return network.add(f"{layer}_input", kind, options, x)
    for each in options["inputPreProcessors"]:
        x = _preprocessed(network, layer, each, x)
    return x


def _default_order(configuration: Options) -> list[str]:
    """What DL4J works out for a file that states none. The coefficients follow it.

    It is breadth first. Vertices that become ready together go in the order in which a Java
    `HashSet` gives their numbers: by the remainder of a division by its table's size.
    """
    order = list(configuration["networkInputs"])
    numbers = {name: i for i, name in enumerate([*order, *configuration["vertices"]])}
    waiting = {name: set(configuration["vertexInputs"][name]) for name in configuration["vertices"]}
    takers = defaultdict(list)
    for name, sources in waiting.items():
        for source in sources:
            takers[source].append(name)
    for done in order:
        slots = 16
        while len(takers[done]) > slots * 3 // 4:
            slots *= 2
        slot = {name: numbers[name] % slots for name in takers[done]}
        for name in sorted(slot, key=slot.__getitem__):
            waiting[name].remove(done)
            if not waiting[name]:
                order.append(name)
    return order
