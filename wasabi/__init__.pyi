from .data.cells import Snapshot as Snapshot
from .data.cells import TimeCourse as TimeCourse
from .errors import InputError as InputError

__version__: str
