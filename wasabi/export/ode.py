"""A snapshot's equations as SBML, Level 3 Version 2."""

import re
from typing import Any

import networkx as nx

from wasabi.data.names import match_name
from wasabi.errors import InputError
from wasabi.export.sources import Source, whole_network
from wasabi.results.files import StrPath, check_destination, replacing

_HILL = {
    "inhibition": "lambda(x, kappa, h, 1 / (1 + (piecewise(x, x > 0, 0) / kappa)^h))",
    "activation": "lambda(x, kappa, h, 1 - inhibition(x, kappa, h))",
}


def sbml(
    source: Source,
    path: StrPath,
    *,
    candidate: int | None = None,
    branch: str | None = None,
    overwrite: bool = False,
) -> None:
    """Write the equations of a snapshot's best network, or of `candidate`.

    Each gene is a species, with a reaction that makes it and one that degrades it. The parameter
    `branch` numbers the branch to follow, from 1; it starts at the one named here, or the first.
    """
    check_destination(path, overwrite)
    network = whole_network(source, candidate)
    if network.graph.get("model") != "ode":
        raise InputError(
            "SBML is for a snapshot's equations, and a time course's model is stochastic. "
            "Export it as GraphML with --candidate 1, which keeps every rate."
        )
    branches = network.graph["branches"]
    followed = 0 if branch is None else branches.index(match_name(branch, branches, "branch"))
    text = _Writer(network, followed).text()
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def _libsbml() -> Any:
    try:
        import libsbml
    except ImportError:
        raise InputError("SBML needs the extra 'sbml': pip install python-libsbml") from None
    return libsbml


class _Writer:
    def __init__(self, network: nx.DiGraph, branch: int) -> None:
        self._sbml, self._network = _libsbml(), network
        self._document = self._sbml.SBMLDocument(3, 2)
        self._taken = {"wasabi", "cell", "branch", "lambda", "piecewise", *_HILL}
        self._model = _set(self._document.createModel(), Id="wasabi", Name="Gene network")
        for name, formula in _HILL.items():
            _set(self._model.createFunctionDefinition(), Id=name, Math=self._math(formula))
        _set(self._model.createCompartment(), Id="cell", Size=1, Constant=True)
        legend = "; ".join(f"{n}: {name}" for n, name in enumerate(network.graph["branches"], 1))
        _set(
            self._model.createParameter(),
            Id="branch",
            Name=f"branch ({legend})",
            Value=branch + 1,
            Constant=True,
        )
        # Names that are ids already choose first, so that A_B is not renamed for the sake of A-B.
        by_right = sorted(network, key=lambda gene: not gene.isidentifier())
        self._ids = {gene: self._new_id(gene) for gene in by_right}
        for gene in network:
            self._add_gene(gene)

    def text(self) -> str:
        return self._sbml.writeSBMLToString(self._document)

    def _math(self, formula: str) -> Any:
        return self._sbml.parseL3Formula(formula)

    def _new_id(self, name: str) -> str:
        """`name`, changed only where it is no id, is in use, or means a constant such as pi."""
        word = re.sub(r"^(?=\d)|\W", "_", name, flags=re.ASCII)
        while word in self._taken or not self._is_variable(word):
            word += "_"
        self._taken.add(word)
        return word

    def _is_variable(self, word: str) -> bool:
        parsed = self._math(word)
        return parsed is not None and parsed.getType() == self._sbml.AST_NAME

    def _parameter(self, name: str, value: float) -> str:
        return _set(
            self._model.createParameter(), Id=self._new_id(name), Value=float(value), Constant=True
        ).getId()

    def _add_gene(self, gene: str) -> None:
        node, own = self._network.nodes[gene], self._ids[gene]
        _set(
            self._model.createSpecies(),
            Id=own,
            Name=gene.replace("&", "&amp;"),  # libSBML would take "&lt;" for already escaped.
            Compartment="cell",
            InitialConcentration=float(node["initial"]),
            HasOnlySubstanceUnits=False,
            BoundaryCondition=False,
            Constant=False,
        )
        made = self._reaction(f"production_{own}", self._production(gene))
        lost = self._reaction(
            f"decay_{own}", f"{self._parameter(f'lambda_{own}', node['lambda'])} * {own}"
        )
        for reference in (made.createProduct(), lost.createReactant()):
            _set(reference, Species=own, Stoichiometry=1, Constant=True)
        for regulator in self._network.predecessors(gene):
            if regulator != gene:
                _set(made.createModifier(), Species=self._ids[regulator])

    def _reaction(self, name: str, rate: str) -> Any:
        reaction = _set(self._model.createReaction(), Id=self._new_id(name), Reversible=False)
        _set(reaction.createKineticLaw(), Math=self._math(f"cell * {rate}"))
        return reaction

    def _production(self, gene: str) -> str:
        node, own = self._network.nodes[gene], self._ids[gene]
        hills = {}
        for regulator, edge in self._network.pred[gene].items():
            source = self._ids[regulator]
            kappa, h = (self._parameter(f"{n}_{source}_{own}", edge[n]) for n in ("kappa", "h"))
            function = "activation" if edge["sign"] == "+" else "inhibition"
            hills[regulator] = f"{function}({source}, {kappa}, {h})"
        gate = " + ".join(" * ".join(hills[name] for name in term) or "1" for term in node["terms"])
        factors = [self._parameter(f"alpha_{own}", node["alpha"]), f"({gate or 0})"]
        if any(bias != 1 for bias in node["bias"]):
            cases = (
                f"{self._parameter(f'bias_{own}_{number}', bias)}, branch == {number}"
                for number, bias in enumerate(node["bias"], 1)
            )
            factors.append(f"piecewise({', '.join(cases)}, 1)")
        return " * ".join(factors)


def _set(element: Any, **attributes: Any) -> Any:
    """Call libSBML's setters, which report failure only by what they return."""
    for name, value in attributes.items():
        if value is None or getattr(element, f"set{name}")(value):
            raise ValueError(f"libSBML refused {name} = {value!r}")
    return element
