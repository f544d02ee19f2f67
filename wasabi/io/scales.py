"""Judging the scale that values are on, and converting them to a linear one."""

import math
from dataclasses import dataclass

import numpy as np

from wasabi.arrays import Array
from wasabi.data.units import Units
from wasabi.errors import InputError
from wasabi.io.matrix import Matrix
from wasabi.io.options import Options

_MOST_CYCLES = 50  # no PCR runs longer, and no logarithm of an amount is larger
_STRAY_SHARE = 0.002
_CT_CODES = (99, 100, 999, 1000, 9999)


@dataclass(frozen=True)
class Conversion:
    """How a source's values become linear.

    Attributes
    ----------
    undetected
        The source's own codes for "not detected", which may include NaN.
    whole
        Whether the linear values are counts, once rounded.
    """

    units: Units
    undetected: tuple[float, ...] = ()
    whole: bool = False
    note: str = ""

    @property
    def is_identity(self) -> bool:
        """Whether the values are linear already."""
        return self.units.scale in ("counts", "molecules") and self.units.limit is None

    def __call__(self, values: Array) -> Array:
        """The linear values; NaN where a value is missing."""
        if self.is_identity:
            return values
        linear = np.where(np.isnan(values), np.nan, self.units.to_linear(values))
        for code in self.undetected:
            linear[np.isnan(values) if math.isnan(code) else values == code] = 0.0
        return _snapped(linear, values, self.units) if self.whole else linear


def are_counts(values: Array) -> bool:
    """Whether all values are whole and none is negative."""
    # In pieces that stay in the cache, and so that the first fraction ends the search.
    pieces = np.array_split(values.ravel("K"), 1 + values.size // 50_000)
    return all((piece == np.abs(np.rint(piece))).all() for piece in pieces)


def judged(matrix: Matrix, options: Options, *, linear: bool) -> tuple[Conversion, bool]:
    """How the values are converted, and whether they then are counts.

    Without a named scale, values must look `linear` if that is asked, and never like Ct.
    """
    sample = matrix.sample()
    plain = options.values in (None, "counts") and options.detection_limit is None
    if plain and sample.min() == 0 and are_counts(sample) and sample.max() < np.inf:
        return Conversion(Units()), True
    if options.values == "counts" or (options.values is None and linear):
        refuse_transformed(sample, matrix.remedy)
    elif options.values is None:
        refuse_ct(sample, matrix.remedy)
    convert = conversion_for(sample, options.values, options.detection_limit, matrix.log_base)
    return convert, options.values not in ("molecules", "ct") and are_counts(convert(sample))


def conversion_for(
    sample: Array, scale: str | None, limit: float | None, base: float | None
) -> Conversion:
    """The conversion from the named scale, with what the values say about its details."""
    finite = sample[np.isfinite(sample)]
    finite = finite if finite.size else np.zeros(1)
    limit = None if limit is None else float(limit)
    if scale == "ct":
        return _from_ct(finite, limit)
    if scale in ("log2", "log1p"):
        return _from_logarithm(finite, scale, limit, base)
    note = "" if limit is None else f"Values up to {limit:g} count as not detected."
    return Conversion(Units(scale or "counts", limit), note=note)


def _from_ct(values: Array, limit: float | None) -> Conversion:
    cycles = values[(values <= _MOST_CYCLES) & (values != 0)]
    codes = np.unique(values[values > _MOST_CYCLES])
    # Beyond any run's cycles stand a code or two for "not detected", and perhaps a few slips.
    many = len(codes) > 2 + _STRAY_SHARE * len(values)
    if many or not cycles.size or (are_counts(values) and values.min() < 3):
        raise InputError(
            f"The values, from {values.min():g} to {values.max():g}, do not look like Ct: "
            "leave out --values ct, or name their scale."
        )
    # An empty field is a reaction that failed or found nothing: only the user can say which.
    undetected: tuple[float, ...] = (math.nan,) if limit is not None else ()
    if values.min() == 0:
        undetected += (0.0,)
    if limit is None:
        limit = _ceiling(cycles) or math.floor(cycles.max()) + 1.0
    elif limit <= cycles.min():
        raise InputError(f"No Ct is below the --detection-limit of {limit:g}: raise it.")
    zero = " or 0" if values.min() == 0 else ""
    note = (
        f"Ct values were converted to 2^({limit:g} - Ct); a Ct of {limit:g} and above{zero} "
        "counts as not detected (--detection-limit sets this)."
    )
    return Conversion(Units("ct", limit), (*undetected, *codes[:2]), note=note)


def _ceiling(values: Array) -> float | None:
    """A value at the top of the range that is repeated far too often to be a measurement."""
    distinct, counts = np.unique(values, return_counts=True)
    top = distinct >= np.quantile(values, 0.98, method="lower")
    commonest = np.flatnonzero(top)[counts[top].argmax()]
    usual = np.quantile(np.delete(counts, commonest), 0.9) if len(counts) > 1 else 0
    return float(distinct[commonest]) if counts[commonest] > 2 * usual else None


def _from_logarithm(
    values: Array, scale: str, limit: float | None, base: float | None
) -> Conversion:
    lowest, highest = values.min(), values.max()
    if highest > _MOST_CYCLES:
        raise InputError(
            f"The values reach {highest:g}, too high for a logarithm: leave out --values {scale}."
        )
    undetected: tuple[float, ...] = ()
    if scale == "log1p":
        units, formula = Units(scale, limit, base=base), f"{base:g}^x - 1" if base else "exp(x) - 1"
    elif lowest == 0:
        units, formula = Units(scale, limit, 1.0), "2^x - 1"
    else:
        if limit is None and np.sum(values == lowest) > max(1, 0.02 * values.size) and lowest < 0:
            limit = float(lowest)
        undetected = (0.0,) if np.mean(values == 0) > 0.02 and not are_counts(2**values) else ()
        units, formula = Units(scale, limit), "2^x"
    whole = _are_logged_counts(values, units)
    note = f"The {scale} values were converted to {formula}"
    note += ", which gave whole counts" if whole else ""
    note += "" if limit is None else f"; values up to {limit:g} count as not detected"
    note += "; 0 counts as not detected" if undetected else ""
    return Conversion(units, undetected, whole, f"{note}.")


def _snapped(linear: Array, logged: Array, units: Units) -> Array:
    """Whole numbers wherever a logarithm saved with two decimals or more could be of one."""
    counts = np.rint(linear)
    with np.errstate(invalid="ignore"):
        return np.where(np.abs(units.from_linear(counts) - logged) < 0.0051, counts, linear)


def _are_logged_counts(values: Array, units: Units) -> bool:
    # Only small counts can tell: the logarithms of large ones leave no gaps between them.
    linear = units.to_linear(values)
    small = np.any((linear > 0) & (linear < 20))
    return bool(small) and are_counts(_snapped(linear, values, units))


def refuse_ct(sample: Array, remedy: str) -> None:
    """Refuse values that are plainly Ct, in which more means less."""
    values = sample[np.isfinite(sample)]
    if not values.size or values.min() < 2:
        return
    cycles = values[values <= _MOST_CYCLES]
    codes = np.unique(values[values > _MOST_CYCLES])
    strays = np.sum(values > _MOST_CYCLES) <= _STRAY_SHARE * len(values)
    if not cycles.size or (len(codes) > 1 and not strays) or np.median(cycles) < 10:
        return
    coded = bool(codes.size) and codes[0] in ((999, 9999) if are_counts(cycles) else _CT_CODES)
    top = np.quantile(cycles, 1 - _STRAY_SHARE, method="higher")
    capped = strays and top >= 20 and np.mean(cycles == top) > 0.05
    if coded or capped or np.isposinf(sample).any():
        raise InputError(
            f"The values look like Ct (from {values.min():g} to {values.max():g}, with a code for "
            f"not detected): give --values ct, or --values molecules if they are amounts.{remedy}"
        )


def refuse_transformed(sample: Array, remedy: str) -> None:
    """Refuse values that were passed as counts but are scaled, logged or Ct."""
    refuse_ct(sample, remedy)
    values = sample[np.isfinite(sample)]
    if are_counts(values):
        return
    if np.mean(values < 0) > 0.05 and np.sum(values < 0) > 3:
        raise InputError(
            f"The values look scaled or centred ({np.mean(values < 0):.0%} are negative): "
            f"give the counts, or --values log2 if they are logarithms.{remedy}"
        )
    if values.min() < 0 or values.max() > _MOST_CYCLES:
        return
    for units in (Units("log1p"), Units("log2", pseudocount=1.0)):
        if _are_logged_counts(values, units):
            raise InputError(
                f"The values are {units.scale} of counts: give --values {units.scale}.{remedy}"
            )
    # Amounts have a long upper tail, and reach down to nearly nothing; their logarithms do not.
    low, high, highest = np.quantile(values[values > 0], [0.1, 0.9, 1])
    if highest <= 10 or highest < 2.5 * high or highest <= min(16, 50 * low):
        guess = "Ct or logged" if low > 5 else "logged"
        raise InputError(
            f"The values look {guess} (not whole, at most {highest:.3g}): give --values log1p, "
            f"log2 or ct, or --values molecules if they are on a linear scale.{remedy}"
        )
