"""A model's formula, turned into the columns of each of its terms."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import patsy
from numpy.typing import NDArray

from homolog.engine.arrays import Floats
from homolog.engine.errors import InputError

_FUNCTIONS: dict[str, Any] = {
    **{function.__name__: function for function in (np.log, np.log2, np.log10, np.sqrt, np.exp)},
    **{name: getattr(patsy.builtins, name) for name in ("C", "I", "bs")},
    "abs": np.abs,
    "factor": patsy.builtins.C,
    "scale": patsy.builtins.standardize,
}
_ARITHMETIC = ast.Expression, ast.Call, ast.Name, ast.Load, ast.Constant, ast.keyword, ast.BinOp, ast.UnaryOp
_OPERATORS = ast.Compare, ast.operator, ast.unaryop, ast.cmpop
_STAND_IN = re.compile(r"column_(\d+)_")


@dataclass(frozen=True, eq=False)
class Term:
    name: str
    columns: Floats
    """(specimens, any number)."""
    factors: tuple[Floats, ...]
    """Each of the things that it multiplies, as numbers with a row for each specimen."""
    groups: tuple[str, ...] | None = None
    """Each specimen's, if the term is a grouping alone."""


class Formula:
    """The right-hand side of a model, as in R. A column's name may hold anything, and needs no quotes.

    >>> formula = Formula("log(body mass) * class", ["class", "age", "body mass"])
    >>> values = {"body mass": np.array([1.0, 2, 4, 8]), "class": np.array([*"abab"])}
    >>> formula.variables, [term.name for term in formula.terms(values)]
    (['body mass', 'class'], ['log(body mass)', 'class', 'log(body mass):class'])
    """

    def __init__(self, text: str, available: list[str]) -> None:
        self.text, self._available = text, available
        self.variables: list[str] = []
        names = "|".join(map(re.escape, sorted(available, key=len, reverse=True)))
        # Quoted text is a value to compare with, and a name before a bracket is a function.
        pattern = rf"""("[^"]*"|'[^']*')|`({names})`|(?<![\w.])({names})(?![\w.]|\s*\()"""
        plain = re.sub(pattern, self._stand_in, text, flags=re.IGNORECASE).replace("^", "**")
        try:
            described = patsy.ModelDesc.from_formula(plain)
        except patsy.PatsyError as error:
            raise self._refusal(error.message) from error
        if described.lhs_termlist:
            raise self._refusal("give only its right-hand side, such as log(size) + sex")
        self._terms = sorted((term for term in described.rhs_termlist if term.factors), key=lambda t: len(t.factors))
        if not self._terms:
            raise self._refusal("it has no term to test")
        for term in self._terms:
            for factor in term.factors:
                self._check(factor.code)

    def terms(self, values: Mapping[str, NDArray[Any]]) -> list[Term]:
        """In the order in which they are tested: as written, but each interaction after the simpler terms."""
        data = {f"column_{row}_": values[name] for row, name in enumerate(self.variables)}
        described = patsy.ModelDesc([], [patsy.INTERCEPT, *self._terms])
        try:
            with np.errstate(all="ignore"):
                matrix = patsy.dmatrix(
                    described, data, patsy.EvalEnvironment([_FUNCTIONS]), patsy.NAAction(NA_types=[])
                )
        except patsy.PatsyError as error:
            texts = [name for name in self.variables if values[name].dtype.kind != "f"]
            cause = f"it computes with text, in {' or '.join(texts)}" if texts else error.message
            raise self._refusal(cause) from error
        info, terms = matrix.design_info, []
        for term in self._terms:
            name, columns = self._restored(term.name()), np.asarray(matrix)[:, info.term_slices[term]]
            if not np.isfinite(columns).all():
                raise self._refusal(f"{name} is not a number for every specimen, as with the log of zero")
            evaluated = [_evaluate(info.factor_infos[factor], data) for factor in term.factors]
            groups = evaluated[0][1] if len(evaluated) == 1 else None
            terms.append(Term(name, columns, tuple(numbers for numbers, _ in evaluated), groups))
        return terms

    def _stand_in(self, match: re.Match[str]) -> str:
        if match[1]:
            return match[1]
        written = match[2] or match[3]
        spellings = (name for name in self._available if name.lower() == written.lower())
        name = written if written in self._available else next(spellings)
        if name not in self.variables:
            self.variables.append(name)
        return f"column_{self.variables.index(name)}_"

    def _restored(self, text: str) -> str:
        return _STAND_IN.sub(lambda match: self.variables[int(match[1])], text)

    def _check(self, code: str) -> None:
        """patsy runs a factor as Python, so nothing but arithmetic on columns may reach it."""
        try:
            nodes = list(ast.walk(ast.parse(code, mode="eval")))
        except SyntaxError:
            nodes = []
        known = {*_FUNCTIONS, *(f"column_{row}_" for row in range(len(self.variables)))}
        names = {node.id for node in nodes if isinstance(node, ast.Name)}
        if names - known or names <= {*_FUNCTIONS} or not all(isinstance(n, _ARITHMETIC + _OPERATORS) for n in nodes):
            columns = ", ".join(self._available)
            raise self._refusal(f"{code!r} is no column, nor a known function of one; the columns are {columns}")

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"the model {self.text!r} cannot be used: {self._restored(cause)}")


def _evaluate(info: Any, data: Mapping[str, NDArray[Any]]) -> tuple[Floats, tuple[str, ...] | None]:
    """One factor as numbers, and as each specimen's group if it is a grouping."""
    value = info.factor.eval(info.state, data)
    if info.type != "categorical":
        return np.asarray(value, np.float64).reshape(len(value), -1), None
    codes = patsy.categorical.categorical_to_int(value, info.categories, patsy.NAAction(NA_types=[]))
    names = [f"{level:g}" if isinstance(level, float) else str(level) for level in info.categories]
    return np.asarray(codes, np.float64)[:, None], tuple(names[code] for code in codes)
