from .config import TrainConfig as TrainConfig
from .evaluation import evaluate as evaluate
from .lifting import lift as lift
from .lifting import lift_visits as lift_visits
from .training import train as train
