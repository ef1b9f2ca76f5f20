"""The derivatives of the ops, for every library that has them.

Each rule is written in the ops themselves and the library's arithmetic, so it has derivatives too.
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
