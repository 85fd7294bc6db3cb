"""A model as C# source."""

from typing import Any

from interop.formats.common.generated.forward import Forward
from interop.models.graph import Node
from interop.models.layers import BatchNorm
from interop.models.refusals import require

_KEYWORDS = """
abstract as await base bool break byte case catch char checked class const continue decimal default
delegate do double else enum event explicit extern false finally fixed float for foreach goto if
implicit in int interface internal is lock long namespace new null object operator out override
params private protected public readonly ref return sbyte sealed short sizeof stackalloc static
string struct switch this throw true try typeof uint ulong unchecked unsafe ushort using var virtual
void volatile while
"""
KEYWORDS = frozenset(_KEYWORDS.split())
# What `forward` uses, and the members of `Module` that a field with an underscore would hide.
_TAKEN = "cat functional scope training deviceIndex deviceType parameters to toEpilog"
_MAX_INPUTS = 6
_ARGUMENTS = {
    "Linear": "{in_features}, {out_features}, hasBias: {bias}",
    "Embedding": "{num_embeddings}, {embedding_dim}",
    "BatchNorm": "{num_features}, eps: {eps}, momentum: {momentum}",
    "Conv2d": "{in_channels}, {out_channels}, {kernel_size}, stride: {stride}, padding: {padding}, "
    "dilation: {dilation}, groups: {groups}, bias: {bias}",
}
_DEFAULTS = (
    *("hasBias: true", "bias: true", "eps: 1e-05", "momentum: 0.1", "groups: 1"),
    *("stride: (1, 1)", "padding: (0, 0)", "dilation: (1, 1)"),
)
_FILE = """\
// A neural network on TorchSharp, written by tensor-interop.
//
//     using var net = new Net();
//     net.load("weights.dat");
//     net.eval();
//
// After training, net.save("trained.dat") writes a file that this folder takes back:
//
//     interop convert FOLDER --weights trained.dat -o trained.onnx

using System.Linq;
using TorchSharp.Modules;
using static TorchSharp.torch;
using static TorchSharp.torch.nn;

namespace {namespace};

/// <summary>The network. It has initial weights until it loads others.</summary>
public sealed class Net : Module<{types}>
{{
{fields}    /// <summary>Makes the layers, in training mode.</summary>
    public Net() : base(nameof(Net))
    {{
{constructors}    }}

    /// <summary>Computes the outputs for a batch.</summary>
    /// <remarks>
{signatures}    /// </remarks>
    public override {results} forward({inputs})
    {{
        using var scope = NewDisposeScope();
{statements}        return {outputs};
    }}

    /// <summary>Does nothing, or layers would also be saved under their fields' names.</summary>
    protected override void RegisterComponents()
    {{
    }}

    /// <summary>Gives a layer the dotted path that it has in weight files.</summary>
    private T Register<T>(string path, T layer) where T : Module
    {{
        Module parent = this;
        var parts = path.Split('.');
        foreach (var part in parts[..^1])
        {{
            var group = parent.named_children().FirstOrDefault(child => child.name == part).module;
            if (group is null)
            {{
                group = new Group(part);
                parent.register_module(part, group);
            }}

            parent = group;
        }}

        parent.register_module(parts[^1], layer);
        return layer;
    }}

    private sealed class Group(string path) : Module(path);
}}
"""


class CSharpSource(Forward):
    RESERVED = KEYWORDS | set(_TAKEN.split())
    CALLS = {  # noqa: RUF012
        **dict.fromkeys(_ARGUMENTS, "_{field}.call({x})"),
        "ReLU": "{x}.relu()",
        "Sigmoid": "{x}.sigmoid()",
        "Tanh": "{x}.tanh()",
        "Log": "{x}.log()",
        "Dropout": "functional.dropout({x}, {p}, training)",
        "Softmax": "{x}.softmax({axis})",
        "LogSoftmax": "{x}.log_softmax({axis})",
        "MaxPool2d": "functional.max_pool2d({x}, {kernel_size}, {stride}, {padding}, {dilation})",
        "AvgPool2d": "functional.avg_pool2d({x}, {kernel_size}, {stride}, {padding}, "
        "count_include_pad: {count_include_pad})",
        "GlobalMaxPool2d": "{x}.amax([2, 3], keepdim: true)",
        "GlobalAvgPool2d": "{x}.mean([2, 3], keepdim: true)",
        "Flatten": "{x}.flatten(1)",
        "Reshape": "{x}.reshape({shape})",
        "Transpose": "{x}.permute({axes})",
        "Add": "{x} + {other}",
        "Concat": "cat(new[] {{ {inputs} }}, {axis})",
        "pad": "functional.pad({x}, {sides})",
        "pad_lowest": "functional.pad({x}, {sides}, value: double.NegativeInfinity)",
        "ones": "ones_like({x})",
        "divide": "{x} / {other}",
        "to_indices": "{x}.to_type(ScalarType.Int64)",
    }

    def literal(self, value: Any) -> str:
        return str(list(value)) if isinstance(value, tuple) else str(value).lower()

    def expression(self, node: Node) -> str:
        if isinstance(node.layer, BatchNorm) and len(node.output.shape) > 4:
            x = self.variables[node.inputs[0].name]
            return f"_{self.fields[node.name]}.call({x}.flatten(2)).reshape({x}.shape)"
        return super().expression(node)

    def text(self, namespace: str) -> str:
        inputs = [self.variables[value.name] for value in self.model.inputs]
        require(
            len(inputs) <= _MAX_INPUTS,
            f"a TorchSharp module takes at most {_MAX_INPUTS} inputs, and this has {len(inputs)}",
        )
        outputs = [self.variables[value.name] for value in self.model.outputs.values()]
        is_own = [x not in (*inputs, *outputs[:i]) for i, x in enumerate(outputs)]
        results = _tuple(
            [f"Tensor {x}" if own else "Tensor" for x, own in zip(outputs, is_own, strict=True)]
        )
        results = results if len(outputs) > 1 else "Tensor"
        fields = "".join(
            f"    private readonly {_class_of(node)} _{self.fields[node.name]};\n"
            for node in self.layers
        )
        return _FILE.format(
            namespace=namespace,
            types=", ".join([*["Tensor"] * len(inputs), results]),
            fields=fields and fields + "\n",
            constructors="".join(map(self._constructor, self.layers)),
            signatures="".join(f"    /// <para>{line}</para>\n" for line in self.signatures()),
            results=results,
            inputs=", ".join(f"Tensor {x}" for x in inputs),
            statements="".join(
                f"        {'var ' * is_new}{variable} = {expression};\n"
                for variable, expression, is_new in self.statements()
            ),
            outputs=_tuple(
                [
                    f"{x}{'' if own else '.alias()'}.MoveToOuterDisposeScope()"
                    for x, own in zip(outputs, is_own, strict=True)
                ]
            ),
        )

    def _constructor(self, node: Node) -> str:
        arguments = _ARGUMENTS[node.layer.kind].format(**self.options(node))
        arguments = arguments.replace("[", "(").replace("]", ")")  # Modules take tuples.
        for default in _DEFAULTS:
            arguments = f"{arguments},".replace(f" {default},", "").removesuffix(",")
        made = f'Register("{self.model.paths[node.name]}", {_class_of(node)}({arguments}))'
        return f"        _{self.fields[node.name]} = {made};\n"


def _class_of(node: Node) -> str:
    if isinstance(node.layer, BatchNorm):
        return {3: "BatchNorm2d", 4: "BatchNorm3d"}.get(len(node.output.shape), "BatchNorm1d")
    return node.layer.kind


def _tuple(items: list[str]) -> str:
    return f"({', '.join(items)})" if len(items) > 1 else items[0]
