"""The compiled ODE module, for this processor's instruction set."""

from importlib import import_module
from typing import TYPE_CHECKING

from wasabi._kernels import INSTRUCTION_SET

if TYPE_CHECKING:
    import wasabi._kernels.ode as ode
else:
    ode = import_module(f"wasabi._kernels.{INSTRUCTION_SET}.ode")

__all__ = ["ode"]
