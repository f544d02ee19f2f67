"""When the stimulus reaches each gene."""

from wasabi.waves.sorting import Waves, find_waves
from wasabi.waves.windows import Windows

__all__ = ["Waves", "Windows", "find_waves"]
