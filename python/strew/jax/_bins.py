"""Bins whose edges are float64, for JAX without x64. Rounding them would move samples."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from strew import _bins
from strew._bins import Bins
from strew._framework import Array, Framework
from strew._specs import EvenBins


def listed_bins(on: Framework, samples: Array, bins: Any) -> Bins:
    given = np.asarray(bins) if isinstance(bins, (list, tuple, range)) else bins
    is_wide = type(given) is np.ndarray and given.dtype.kind in "iuf" and given.itemsize == 8
    if not is_wide or (given.dtype.kind != "f" and (given.astype(np.int32) == given).all()):
        return _bins.listed_bins(on, samples, given)
    edges = given.astype(np.float64)
    return _bins.listed_bins(on, samples, edges)._replace(
        halves=jnp.asarray(edges.view(np.int32).reshape(-1, 2)),
        widths=lambda: jnp.asarray(np.diff(edges)),
    )


def automatic_bins(on: Framework, samples: Array, spec: EvenBins) -> Bins:
    ends = jnp.stack([samples.min(), samples.max()]) if samples.size else jnp.arange(2)

    def widths() -> Array:
        span = _bins.differences(on, ends)
        return jnp.broadcast_to(jnp.where(span == 0, 1, span) / spec.bins, (spec.bins,))

    edges, halves = on.apply("edges", spec, ends), on.apply("edge_halves", spec, ends)
    return Bins(spec.bins, edges, halves=halves, widths=widths)
