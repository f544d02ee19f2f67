"""Nests of Python values and NumPy arrays as strict JSON, with their types and without pickle.

Whatever JSON lacks becomes an object whose "$" names the type. Arrays are kept beside the JSON.
"""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

TAG = "$"
_PLAIN = frozenset({str, int, bool, type(None)})


class Encoder:
    """Turns values into JSON trees, and collects their `arrays`."""

    def __init__(self) -> None:
        self.arrays: list[NDArray[Any]] = []

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if kind in _PLAIN:
            return value
        if kind is float:
            return value if math.isfinite(value) else {TAG: "float", "value": repr(value)}
        if kind is list:
            return self.encode_list(value)
        if kind is tuple:
            return {TAG: "tuple", "items": self.encode(list(value))}
        if kind is dict:
            if TAG not in value and all(type(key) is str for key in value):
                return {key: self.encode(item) for key, item in value.items()}
            return {TAG: "dict", "items": [self.encode(list(pair)) for pair in value.items()]}
        if kind is np.ndarray:
            return self._encode_array(value)
        if isinstance(value, np.number | np.bool_ | np.str_):
            return {TAG: "scalar", "dtype": value.dtype.str, "value": self.encode(value.item())}
        return self.encode_object(value)

    def encode_list(self, items: list[Any]) -> Any:
        return [item if type(item) in _PLAIN else self.encode(item) for item in items]

    def encode_object(self, value: Any) -> dict[str, Any]:
        """Where a subclass adds types."""
        raise TypeError(f"A value of type {type(value).__name__} cannot be saved.")

    def _encode_array(self, array: NDArray[Any]) -> dict[str, Any]:
        if array.dtype == object:
            items = self.encode(array.ravel().tolist())
            return {TAG: "objects", "shape": list(array.shape), "items": items}
        self.arrays.append(array)
        return {TAG: "array", "index": len(self.arrays) - 1}


class Decoder:
    """The inverse of `Encoder`, given its arrays."""

    def __init__(self, arrays: Sequence[NDArray[Any]]) -> None:
        self._arrays = arrays

    def loads(self, text: str | bytes) -> Any:
        return json.loads(text, object_hook=self._revive)

    def _revive(self, node: dict[str, Any]) -> Any:
        return self.decode(node) if TAG in node else node

    def decode(self, node: dict[str, Any]) -> Any:
        """The value of a tagged object whose members are decoded already."""
        match node[TAG]:
            case "array":
                return self._arrays[node["index"]]
            case "scalar":
                return np.dtype(node["dtype"]).type(node["value"])
            case "float":
                return float(node["value"])
            case "tuple":
                return tuple(node["items"])
            case "dict":
                return dict(node["items"])
            case "objects":
                return np.fromiter(node["items"], object).reshape(node["shape"])
        raise ValueError(f"unknown type {node[TAG]!r}")


def dumps(tree: Any) -> bytes:
    """Compact JSON on one line."""
    return json.dumps(tree, separators=(",", ":"), allow_nan=False, check_circular=False).encode()


def pack(value: Any) -> bytes:
    """A line of array layouts, a line of JSON, then the arrays' bytes."""
    encoder = Encoder()
    tree = encoder.encode(value)
    layouts = [(np.lib.format.dtype_to_descr(a.dtype), a.shape) for a in encoder.arrays]
    contents = b"".join(array.tobytes() for array in encoder.arrays)
    return b"\n".join([dumps(layouts), dumps(tree), contents])


def unpack(packed: bytes) -> Any:
    """The inverse of `pack`. Arrays come back writable and in C order."""
    layouts, tree, contents = packed.split(b"\n", 2)
    arrays, offset = [], 0
    for description, shape in json.loads(layouts):
        dtype = np.lib.format.descr_to_dtype(description)
        array = np.frombuffer(contents, dtype, math.prod(shape), offset)
        arrays.append(array.reshape(shape).copy())
        offset += array.nbytes
    return Decoder(arrays).loads(tree)
