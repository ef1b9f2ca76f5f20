"""Runs the installed NumPy's own tests of histograms and bincount, with Strew's functions.

Its checks of a message's wording are left out, but the type of each error is still checked.
"""

import contextlib
import itertools
import traceback
from types import SimpleNamespace

import numpy as np
import pytest

import strew

FUNCTIONS = {
    name: getattr(strew, name)
    for name in ("bincount", "histogram", "histogram2d", "histogram_bin_edges", "histogramdd")
}
CLASSES = {
    "TestHistogram": "test_histograms",
    "TestHistogramOptimBinNums": "test_histograms",
    "TestHistogramdd": "test_histograms",
    "TestHistogram2d": "test_twodim_base",
    "TestBincount": "test_function_base",
}
# Each test that must fail has its reason, and what Strew's error says.
EXCEPTIONS = {
    "TestHistogram.test_exotic_weights": ("it ends with an array of Decimal", "has dtype object"),
    "TestHistogram2d.test_dispatch": ("Strew has no __array_function__", "is a ShouldDispatch"),
}
# These tests must pass once they no longer wait for a warning.
SILENT = {"TestHistogram.test_bool_conversion": "Strew bins booleans with no conversion to warn of"}


class Overlay(SimpleNamespace):
    """A module with some names replaced, so that nothing else in the process sees the change."""

    def __getattr__(self, name):
        return getattr(self.module, name)


def raises_any_message(error, _pattern, *call):
    return np.testing.assert_raises(error, *call)


def substitute(module, test, patch):
    relaxed = {"raises": lambda error, match=None: pytest.raises(error)}
    if test in SILENT:
        relaxed["warns"] = lambda *_, **__: contextlib.nullcontext()
        quiet = SimpleNamespace(record=lambda *_: [None])
        # Older releases record the warning this way.
        patch.setattr(module, "suppress_warnings", lambda: contextlib.nullcontext(quiet), False)
    names = {
        **FUNCTIONS,
        "np": Overlay(module=np, **FUNCTIONS),
        "pytest": Overlay(module=pytest, **relaxed),
        "assert_raises_regex": raises_any_message,
    }
    for name, value in names.items():
        patch.setattr(module, name, value, raising=False)


def cases_of(function):
    """The keyword arguments of each call that pytest would make."""
    axes = []
    for mark in getattr(function, "pytestmark", ()):
        if mark.name in ("skip", "slow") or (mark.name == "skipif" and mark.args[0]):
            return []
        if mark.name == "parametrize":
            names, values = mark.args
            names = names.replace(",", " ").split() if isinstance(names, str) else names
            rows = values if len(names) > 1 else [(value,) for value in values]
            axes.append([list(zip(names, row, strict=True)) for row in rows])
    return [dict(itertools.chain(*choice)) for choice in itertools.product(*axes)]


@pytest.mark.parametrize("name", CLASSES)
def test_numpys_own(name):
    module = pytest.importorskip(f"numpy.lib.tests.{CLASSES[name]}")
    suite, failures, passed = getattr(module, name)(), {}, 0
    tests = {f"{name}.{x}": getattr(suite, x) for x in vars(type(suite)) if x.startswith("test_")}
    state = np.random.get_state()
    for test, method in tests.items():
        for arguments in cases_of(method):
            np.random.seed(0)
            with pytest.MonkeyPatch.context() as patch:
                substitute(module, test, patch)
                try:
                    method(**arguments)
                    passed += 1
                except (Exception, pytest.fail.Exception):
                    failures[test] = traceback.format_exc()
    np.random.set_state(state)

    for test in EXCEPTIONS.keys() & tests.keys():
        assert EXCEPTIONS[test][1] in failures.pop(test, "it passed").splitlines()[-1], test
    assert not failures, "\n".join(failures.values())
    assert passed >= 5
