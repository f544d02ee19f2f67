from . import examples as examples
from . import export as export
from . import plot as plot
from . import snapshot as snapshot
from .data.cells import Snapshot as Snapshot
from .data.cells import TimeCourse as TimeCourse
from .errors import InputError as InputError
from .evaluation import evaluate as evaluate
from .inference.api import infer as infer
from .io.reading import read as read
from .io.reading import read_snapshot as read_snapshot
from .loading import load as load
from .model.distance import kantorovich as kantorovich
from .model.network import hill as hill
from .model.simulation import simulate as simulate
from .prediction.design import suggest as suggest
from .prediction.effects import Prediction as Prediction
from .prediction.effects import predict as predict
from .prediction.reweighing import reweigh as reweigh
from .prediction.screening import screen as screen
from .report.page import write_report as write_report
from .snapshot.api import infer_snapshot as infer_snapshot

__version__: str
