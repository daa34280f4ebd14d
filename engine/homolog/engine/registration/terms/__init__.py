"""What a fit is asked to make small, beside the deformation's energy."""

from homolog.engine.registration.terms.matches import Matches
from homolog.engine.registration.terms.surface import SurfaceTerm
from homolog.engine.registration.terms.term import Term

__all__ = ["Matches", "SurfaceTerm", "Term"]
