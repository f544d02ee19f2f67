"""Passes over a piece of a compressed sparse matrix of cells by genes.

A piece is `data`, `indices` and `starts` as in SciPy. It holds whole cells, or whole genes if
`by_gene`, from number `first` on. The caller has checked that every index is in range.
"""

from libc.math cimport log1p, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t

ctypedef fused value_t:
    uint16_t
    double

ctypedef fused index_t:
    uint16_t
    int32_t


def add_by_cell(
    const value_t[::1] data, const index_t[::1] indices, const int64_t[::1] starts,
    Py_ssize_t first, bint by_gene, double[::1] totals, double[::1] detected,
):
    """Add to each cell's total, and to its number of values that are not 0."""
    cdef Py_ssize_t line, entry, found
    cdef double total
    with nogil:
        for line in range(starts.shape[0] - 1):
            if by_gene:
                for entry in range(starts[line], starts[line + 1]):
                    totals[indices[entry]] += data[entry]
                    detected[indices[entry]] += data[entry] != 0
                continue
            total, found = 0, 0
            for entry in range(starts[line], starts[line + 1]):
                total += data[entry]
                found += data[entry] != 0
            totals[first + line] += total
            detected[first + line] += found


def add_by_gene(
    const value_t[::1] data, const index_t[::1] indices, const int64_t[::1] starts,
    Py_ssize_t first, bint by_gene, const int64_t[::1] groups, const double[::1] weights,
    bint roots, double[:, ::1] sums, double[::1] squares,
):
    """Add the values, or their `roots`, to `sums` (groups, genes), and their weighted squares."""
    cdef Py_ssize_t line, entry, cell, gene
    cdef double value
    with nogil:
        for line in range(starts.shape[0] - 1):
            for entry in range(starts[line], starts[line + 1]):
                cell = indices[entry] if by_gene else first + line
                gene = first + line if by_gene else indices[entry]
                value = sqrt(data[entry]) if roots else data[entry]
                sums[groups[cell], gene] += value
                squares[gene] += weights[cell] * value * value


def gather(
    const value_t[::1] data, const index_t[::1] indices, const int64_t[::1] starts,
    Py_ssize_t first, bint by_gene, const int32_t[::1] places, double[:, ::1] values,
    const double[::1] factors, double steps, uint8_t[:, ::1] levels,
):
    """Copy each gene to its place: a column of `values`, one of `levels` after those, or -1.

    A level is steps * log(1 + factor * value), rounded, and at most 255.
    """
    cdef Py_ssize_t line, entry, cell, place, width = values.shape[1]
    cdef double level
    with nogil:
        for line in range(starts.shape[0] - 1):
            for entry in range(starts[line], starts[line + 1]):
                place = places[first + line if by_gene else indices[entry]]
                if place < 0:
                    continue
                cell = indices[entry] if by_gene else first + line
                if place < width:
                    values[cell, place] += data[entry]
                elif data[entry] > 0:
                    level = steps * log1p(factors[cell] * data[entry]) + 0.5
                    levels[cell, place - width] = <uint8_t>level if level < 255 else 255
