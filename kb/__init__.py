"""Smart-home sensor logs in, an explained timeline of activities out. Start with `Workspace`."""

from typing import TYPE_CHECKING

from perception.lazy import lazily

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from kb.description.learning import describe
    from kb.ontology.entailment import reason
    from kb.ontology.rule_files import ask, read_rules
    from kb.simulation.home import demo
    from kb.tools.conversion import convert
    from kb.tools.difference import diff
    from kb.validation.checks import validate
    from kb.workspace import Workspace
    from perception.errors import InputError

__all__ = ["InputError", "Workspace", "ask", "convert", "demo", "describe", "diff", "read_rules", "reason", "validate"]
__getattr__ = lazily(
    InputError="perception.errors",
    Workspace="kb.workspace",
    ask="kb.ontology.rule_files",
    convert="kb.tools.conversion",
    demo="kb.simulation.home",
    describe="kb.description.learning",
    diff="kb.tools.difference",
    read_rules="kb.ontology.rule_files",
    reason="kb.ontology.entailment",
    validate="kb.validation.checks",
)


def load_ipython_extension(shell: "InteractiveShell") -> None:
    """What `%load_ext kb` calls."""
    from kb.notebook import load

    load(shell)
