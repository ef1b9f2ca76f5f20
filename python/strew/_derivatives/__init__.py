"""The derivatives of the ops, shared by PyTorch and JAX.

Each rule is written with the ops themselves and the library's arithmetic, so it can be
differentiated again. An eager backward pass that will not be takes a fused call where there is one.
"""

from strew._derivatives.messages import ContractRule, GatherScatterRule
from strew._derivatives.rule import Rule
from strew._derivatives.scatter import GatherRule, ScatterRule
from strew._derivatives.statistics import StatisticRule

RULES: dict[str, type[Rule]] = {
    "scatter": ScatterRule,
    "scatter_arg": ScatterRule,
    "gather": GatherRule,
    "gather_scatter": GatherScatterRule,
    "contract": ContractRule,
    "statistic": StatisticRule,
}
