"""Methods that run in R, Julia or Octave. `languages` has the few lines that differ, and `runtime` all the rest."""

from .languages import JULIA, LANGUAGES, OCTAVE, Language, R
from .runtime import Call, Script, runtime_of

__all__ = ["JULIA", "LANGUAGES", "OCTAVE", "Call", "Language", "R", "Script", "runtime_of"]
