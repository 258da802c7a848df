"""The `keras.ops` operations that can stand between layers, in ONNX."""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto

from insincere.networks.onnx_export.graph import END, Graph, Value, Words, require

Converter = Callable[..., Value]  # of the graph, the layer or operation, and its arguments


def _elementwise(operator: str) -> Converter:
    """A converter to an operator whose inputs are all floats."""
    return lambda graph, _, *inputs: graph.op(
        operator, *(x if isinstance(x, Value) else np.asarray(x, np.float32) for x in inputs)
    )


def max_over_time(graph: Graph, x: Value) -> str:
    """The maximum of (batch, time, width). `ReduceMax` would take a tenth of a small network's time."""
    step, steps = Graph(graph), graph.op("Transpose", x, perm=[1, 0, 2])
    larger = step.op("Max", *(step.input(TensorProto.FLOAT, ["batch", None]) for _ in range(2)))
    return graph.op(
        "Scan", graph.op("Gather", steps, 0), steps, body=step.finished([larger]), num_scan_inputs=1
    )


def _reduction(operator: str) -> Converter:
    def convert(graph: Graph, op: Any, x: Value) -> str:
        require(getattr(op, "initial", None) is None)
        if operator == "ReduceMax" and [*_axes(op)] == [1] and len(op.input.shape) == 3 and not op.keepdims:
            return max_over_time(graph, x)
        return graph.op(operator, x, _axes(op), keepdims=int(op.keepdims))

    return convert


def _axes(op: Any) -> np.ndarray:
    require(op.axis is not None)
    return np.ravel(op.axis)


def _cast(graph: Graph, op: Any, x: Value) -> Value:
    require(op.dtype == "float32")  # which the whole graph is in
    return x


def _flip(graph: Graph, op: Any, x: Value) -> Value:
    backwards = [-1], [-END], _axes(op), [-1]
    if isinstance(x, Words) and op.axis == 1:
        return Words(graph.op("Slice", x.ids, *backwards))
    return graph.op("Slice", x, *backwards)


def _get_item(graph: Graph, _: Any, x: Value, key: Any) -> Value:
    key = tuple(key) if isinstance(key, tuple | list) else (key,)  # a config holds it as a list
    split = key.index(...) if ... in key else len(key)
    leading = [*enumerate(key[:split])]
    trailing = [*enumerate(key[split + 1 :], split + 1 - len(key))]
    # Inner axes first, so that dropping one does not renumber those still to come.
    for axis, index in leading[::-1] + trailing:
        if isinstance(index, int):
            x = graph.op("Gather", x, index, axis=axis)
        elif index != slice(None):
            require(isinstance(index, slice) and (index.step or 1) > 0)
            stop = END if index.stop is None else index.stop
            x = graph.op("Slice", x, [index.start or 0], [stop], [axis], [index.step or 1])
    return x


# By class name, since Keras exports the functions but not their classes.
OPERATIONS: dict[str, Converter] = {
    **{name: _elementwise(name) for name in ("Add", "Sqrt", "Exp", "Log", "Tanh", "Sigmoid", "Relu")},
    "Subtract": _elementwise("Sub"),
    "Multiply": _elementwise("Mul"),
    "Divide": _elementwise("Div"),
    "TrueDivide": _elementwise("Div"),
    "Power": _elementwise("Pow"),
    "Negative": _elementwise("Neg"),
    "Absolute": _elementwise("Abs"),
    "Maximum": _elementwise("Max"),
    "Minimum": _elementwise("Min"),
    "Matmul": _elementwise("MatMul"),
    **{name: _reduction(f"Reduce{name}") for name in ("Mean", "Max", "Min", "Sum")},
    "Square": lambda graph, _, x: graph.op("Mul", x, x),
    "Softmax": lambda graph, op, x: graph.op("Softmax", x, axis=op.axis),
    "Concatenate": lambda graph, op, xs: graph.op("Concat", *xs, axis=op.axis),
    "ExpandDims": lambda graph, op, x: graph.op("Unsqueeze", x, _axes(op)),
    "Squeeze": lambda graph, op, x: graph.op("Squeeze", x, _axes(op)),
    "Transpose": lambda graph, op, x: graph.op("Transpose", x, perm=op.axes),
    "Cast": _cast,
    "Flip": _flip,
    "GetItem": _get_item,
}
