"""Write an ONNX graph as expressions: `graph.Add(a, b)` adds a node and names its output."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

Value = str
"""The name of a tensor in the graph."""


class Graph:
    def __init__(self, serials: Iterator[int] | None = None) -> None:
        self._serials = serials or count()
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def __getattr__(self, operator: str) -> Callable[..., Value]:
        return lambda *inputs, **attributes: self.node(operator, inputs, 1, **attributes)[0]

    def node(self, operator: str, inputs: Any, outputs: int, **attributes: Any) -> list[Value]:
        """An input that isn't a `Value` becomes a constant."""
        names = [self._name(operator) for _ in range(outputs)]
        values = [item if isinstance(item, Value) else self._constant(item) for item in inputs]
        self._nodes.append(helper.make_node(operator, values, names, **attributes))
        return names

    def in_blocks(
        self, function: Callable[["Graph", Value], list[Value]], rows: Value, size: int
    ) -> list[Value]:
        """Apply `function` to `size` rows at a time. It takes and gives matrices of doubles."""
        body = Graph(self._serials)
        block = self._name("block")
        results = function(body, block)
        proto = body.finish(
            "block", [_matrix(block)], [(name, _matrix(self._name("out"))) for name in results]
        )

        total = self.Shape(rows, end=1)
        at_least_one = self.Max(total, [1])
        height = self.Min(at_least_one, [size])
        blocks = self.Add(self.Div(self.Sub(at_least_one, [1]), height), [1])
        padding = self.Sub(self.Mul(blocks, height), total)
        padded = self.Pad(rows, self.Concat([0, 0], padding, [0], axis=0))
        stacked = self.Reshape(padded, self.Concat(blocks, height, [-1], axis=0))
        scanned = self.node("Scan", [stacked], len(results), body=proto, num_scan_inputs=1)
        return [self.Slice(self.Flatten(result, axis=2), [0], total) for result in scanned]

    def finish(
        self, name: str, inputs: list[ValueInfoProto], outputs: list[tuple[Value, ValueInfoProto]]
    ) -> GraphProto:
        ends = [helper.make_node("Identity", [value], [output.name]) for value, output in outputs]
        declared = [output for _, output in outputs]
        return helper.make_graph(self._nodes + ends, name, inputs, declared, self._constants)

    def _constant(self, value: Any) -> Value:
        self._constants.append(numpy_helper.from_array(np.asarray(value), self._name("constant")))
        return self._constants[-1].name

    def _name(self, kind: str) -> Value:
        return f"{kind.lower()}_{next(self._serials)}"


def _matrix(name: Value) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.DOUBLE, [None, None])
