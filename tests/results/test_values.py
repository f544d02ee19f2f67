import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from wasabi.results.values import pack, unpack

dtypes = arrays.floating_dtypes() | arrays.integer_dtypes() | arrays.boolean_dtypes()
leaves = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(),
    dtypes.flatmap(arrays.from_dtype),
    arrays.arrays(dtypes, arrays.array_shapes(min_dims=0, min_side=0, max_side=2)),
)
nests = st.recursive(
    leaves,
    lambda inner: st.one_of(
        st.lists(inner),
        st.lists(inner).map(tuple),
        st.dictionaries(st.text() | st.integers() | st.just("$"), inner),
    ),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(nests)
def test_values_come_back_with_their_types(value):
    with np.printoptions(floatmode="unique"):
        assert repr(unpack(pack(value))) == repr(value)


def test_arrays_come_back_as_writable_copies_in_c_order():
    array = np.arange(12.0).reshape(3, 4).T[::2]
    copy, names = unpack(pack([array, np.array(["NA", "Gata1"])]))
    assert copy.flags.writeable and copy.flags.c_contiguous and copy.flags.aligned
    assert copy.tolist() == array.tolist()
    assert names.tolist() == ["NA", "Gata1"]


def test_other_objects_are_refused_by_name():
    with pytest.raises(TypeError, match="set"):
        pack({"genes": {"A"}})
