from .data.cells import Snapshot as Snapshot
from .data.cells import TimeCourse as TimeCourse
from .data.reading import read as read
from .data.reading import read_snapshot as read_snapshot
from .errors import InputError as InputError

__version__: str
