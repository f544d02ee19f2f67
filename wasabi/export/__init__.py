"""Results as files for other programs. None of these replaces a file unless asked to."""

from wasabi.export.cells import h5ad
from wasabi.export.networks import beeline, graphml, sif
from wasabi.export.ode import sbml

__all__ = ["beeline", "graphml", "h5ad", "sbml", "sif"]
