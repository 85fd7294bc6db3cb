"""A model as Go source, laid out as gofmt would."""

import re
from typing import Any

from interop.formats.common.generated.forward import Forward
from interop.models.graph import Node

_KEYWORDS = """
break case chan const continue default defer else fallthrough for func go goto if import interface
map package range return select struct switch type var
"""
KEYWORDS = frozenset(_KEYWORDS.split())
_TAKEN = "append false float64 gotch int64 math n nil nn runtime s scope train true ts"
_IMPORTS = (
    ("math", "runtime"),
    tuple(f"github.com/sugarme/gotch{part}" for part in ("", "/nn", "/ts")),
)
_INIT = "nn.NewKaimingUniformInit()"
_FIELDS = {
    "Linear": (
        "*nn.Linear",
        "nn.NewLinear({path}, {in_features}, {out_features}, {config})",
    ),
    "Embedding": (
        "*nn.Embedding",
        "nn.NewEmbedding({path}, {num_embeddings}, {embedding_dim}, nn.DefaultEmbeddingConfig())",
    ),
    "BatchNorm": (
        "*nn.BatchNorm",
        "nn.NewBatchNorm({path}, {rank}, {num_features}, &nn.BatchNormConfig{{\n"
        "\t\tEps: {eps}, Momentum: {momentum}, CudnnEnable: true,\n"
        "\t\tWsInit: nn.NewConstInit(1), BsInit: nn.NewConstInit(0),\n\t}})",
    ),
    "Conv2d": (
        "*nn.Conv2D",
        "nn.NewConv({path}, {in_channels}, {out_channels}, {kernel_size}, &nn.Conv2DConfig{{\n"
        "\t\tStride: {stride}, Padding: {padding}, Dilation: {dilation}, Groups: {groups},\n"
        f"\t\tWsInit: {_INIT}, Bias: {{bias}}, BsInit: nn.NewConstInit(0),\n"
        "\t}}).(*nn.Conv2D)",
    ),
}
_HEAD = """\
// Package {package} is a neural network on gotch, written by tensor-interop.
//
//	vs := nn.NewVarStore(gotch.CPU)
//	net := {package}.New(vs.Root())
//	err := vs.Load("weights.gt")
//
// To train, call runtime.LockOSThread first: libtorch switches gradients for each thread.
// Afterwards, vs.Save("trained.gt") writes a file that this folder takes back:
//
//	interop convert FOLDER --weights trained.gt -o trained.onnx
package {package}

import (
{imports})
"""
_BODY = """
// Net holds the layers that have weights.
type Net struct {{
{fields}}}

// New adds the network's variables to p, with initial values.
func New(p *nn.Path) *Net {{
	n := &Net{{}}
{constructors}	return n
}}

// ForwardT computes the outputs for a batch. The caller drops them, and the inputs.
//
{signatures}func (n *Net) ForwardT({inputs} *ts.Tensor, train bool) {results} {{
	var s scope
	defer s.drop(n, {inputs})

{statements}	return {outputs}
}}

// scope holds the intermediate tensors of one pass. Left to the garbage collector,
// they could be freed while libtorch is still using them.
type scope []*ts.Tensor

func (s *scope) hold(x *ts.Tensor) *ts.Tensor {{
	*s = append(*s, x)
	return x
}}

// drop frees the tensors. Until then, it keeps what they were computed from alive.
func (s *scope) drop(sources ...any) {{
	for _, x := range *s {{
		x.MustDrop()
	}}
	runtime.KeepAlive(sources)
}}
"""
_PAD_LOWEST = """
// padLowest pads with a value that never wins a max pool.
func padLowest(x *ts.Tensor, sides []int64) *ts.Tensor {
	lowest := ts.FloatScalar(math.Inf(-1))
	defer lowest.MustDrop()
	return x.MustConstantPadNdWithVal(sides, lowest, false)
}
"""


class GoSource(Forward):
    RESERVED = KEYWORDS | {*_TAKEN.split(), "padLowest"}
    CALLS = {  # noqa: RUF012
        # `Linear.ForwardT` panics without a bias, and `BatchNorm.Forward` always trains.
        **dict.fromkeys(("Linear", "Embedding", "Conv2d"), "n.{field}.Forward({x})"),
        "BatchNorm": "n.{field}.ForwardT({x}, train)",
        "ReLU": "{x}.MustRelu(false)",
        "Sigmoid": "{x}.MustSigmoid(false)",
        "Tanh": "{x}.MustTanh(false)",
        "Log": "{x}.MustLog(false)",
        "Dropout": "ts.MustDropout({x}, {p}, train)",
        "Softmax": "{x}.MustSoftmax({axis}, gotch.Float, false)",
        "LogSoftmax": "{x}.MustLogSoftmax({axis}, gotch.Float, false)",
        "MaxPool2d": "{x}.MustMaxPool2d({kernel_size}, {stride}, {padding}, {dilation}, "
        "false, false)",
        "AvgPool2d": "{x}.MustAvgPool2d({kernel_size}, {stride}, {padding}, false, "
        "{count_include_pad}, nil, false)",
        "GlobalMaxPool2d": "{x}.MustAmax([]int64{{2, 3}}, true, false)",
        "GlobalAvgPool2d": "{x}.MustAdaptiveAvgPool2d([]int64{{1, 1}}, false)",
        "Flatten": "{x}.MustFlatten(1, -1, false)",
        "Reshape": "{x}.MustReshape({shape}, false)",
        "Transpose": "{x}.MustPermute({axes}, false)",
        "Add": "{x}.MustAdd({other}, false)",
        "Concat": "ts.MustCat([]*ts.Tensor{{{inputs}}}, {axis})",
        "pad": "{x}.MustConstantPadNd({sides}, false)",
        "pad_lowest": "padLowest({x}, {sides})",
        "ones": "{x}.MustOnesLike(false)",
        "divide": "{x}.MustDiv({other}, false)",
        "to_indices": "{x}.MustTotype(gotch.Int64, false)",
    }

    def literal(self, value: Any) -> str:
        if isinstance(value, tuple):
            return f"[]int64{{{', '.join(map(str, value))}}}"
        return str(value).lower()

    def call(self, kind: str, **parts: str) -> str:
        return f"s.hold({super().call(kind, **parts)})"

    def text(self, package: str) -> str:
        body = self._body()
        body += _PAD_LOWEST if "padLowest(" in body else ""
        groups = (
            "".join(f'\t"{path}"\n' for path in paths if _is_used(path, body)) for paths in _IMPORTS
        )
        return _HEAD.format(package=package, imports="\n".join(groups)) + body

    def _body(self) -> str:
        outputs = [self.variables[value.name] for value in self.model.outputs.values()]
        results = ", ".join(["*ts.Tensor"] * len(outputs))
        width = max(map(len, self.fields.values()), default=0)
        return _BODY.format(
            fields="".join(
                f"\t{self.fields[node.name]:{width}} {_FIELDS[node.layer.kind][0]}\n"
                for node in self.layers
            ),
            constructors="".join(map(self._constructor, self.layers)),
            signatures="".join(f"//   - {line}\n" for line in self.signatures()),
            inputs=", ".join(self.variables[value.name] for value in self.model.inputs),
            results=f"({results})" if len(outputs) > 1 else results,
            statements="".join(
                f"\t{variable} {':=' if is_new else '='} {expression}\n"
                for variable, expression, is_new in self.statements()
            ),
            outputs=", ".join(f"{output}.MustShallowClone()" for output in outputs),
        )

    def _constructor(self, node: Node) -> str:
        """Each path is made anew, since gotch lets siblings overwrite each other's names."""
        path = "p" + "".join(f'.Sub("{part}")' for part in self.model.paths[node.name].split("."))
        has_bias = "bias" in node.weights
        config = "nn.DefaultLinearConfig()" if has_bias else f"&nn.LinearConfig{{WsInit: {_INIT}}}"
        made = _FIELDS[node.layer.kind][1].format(
            path=path, config=config, rank=max(len(node.output.shape) - 1, 1), **self.options(node)
        )
        return f"\tn.{self.fields[node.name]} = {made}\n"


def _is_used(path: str, code: str) -> bool:
    return bool(re.search(rf"(?<![\w.]){path.rpartition('/')[2]}\.[A-Z]", code))
