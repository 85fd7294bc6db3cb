"""The model graph as DL4J's vertices: its own where they are exact, and else our jar's."""

from interop.formats.dl4j.network import computed, ends, wiring
from interop.formats.dl4j.network.draft import Draft
from interop.formats.dl4j.network.preparing import prepared
from interop.formats.dl4j.network.stock import write_stock
from interop.formats.dl4j.network.vertices import Network
from interop.models.graph import Model
from interop.models.refusals import Refusals, require


def network_of(source: Model) -> Network:
    refusals = Refusals()
    for weight in source.keys:
        takers = dict.fromkeys(filter(None, source.takers[weight]))
        for node in takers if weight.role != "constant" and len(takers) > 1 else ():
            with refusals.about(node.name, node.layer.kind):
                require(False, "its weights are shared, and DL4J would train each copy apart")
    model = prepared(source)
    draft = Draft(model)
    heads = ends.final_activations(model)
    for node in model.nodes:
        draft.at.update({value: value.name for value in node.outputs})
        if node.output not in heads:
            with refusals.about(node.name, node.layer.kind):
                is_empty = any(
                    0 in x.shape for x in (*node.sources, *node.stored.values(), *node.outputs)
                )
                require(not is_empty, "it has a tensor without values")
                if last := write_stock(draft, node):
                    draft.at[node.output] = last
                else:
                    computed.write(draft, node)
    refusals.raise_any(
        "DL4J cannot compute and train this model exactly",
        "To end the model at an earlier layer, read it with --outputs (outputs=).",
    )
    for name, value in model.outputs.items():
        ends.end(draft, name, heads.get(value))
    return wiring.finished(draft.network, model.inputs)
