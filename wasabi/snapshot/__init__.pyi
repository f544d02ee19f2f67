from . import examples as examples
from .api import infer_snapshot as infer_snapshot
from .branches import find_branches as find_branches
from .diffusion import diffusion_map as diffusion_map
from .emulators import emulate as emulate
from .graphs import simulate as simulate
from .ordering import order_cells as order_cells
from .result import SnapshotResult as SnapshotResult
