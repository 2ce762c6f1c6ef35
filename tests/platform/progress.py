"""This pytest plugin keeps what a run has found when Wine's server crashes, so that the next can go on.

It prints each failure at once, notes each result, and leaves out the tests that had one before the crash.
"""

RESULTS = "results.txt"
EARLIER_RESULTS = "earlier-results.txt"  # a copy, since every worker must collect the same tests


def results_in(path):
    """Return each outcome with its test's id."""
    return [line.split(" ", 1) for line in path.read_text("utf-8").splitlines()]


class _Recorder:
    def __init__(self, path):
        self._path = path

    def pytest_runtest_logreport(self, report):
        if report.failed:
            print(f"\nFAILED {report.nodeid}\n{report.longreprtext}", flush=True)
        if report.failed or report.when == "teardown":
            with self._path.open("a", encoding="utf-8") as file:
                print(report.outcome, report.nodeid, file=file)


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Recorder(config.rootpath.with_name(RESULTS)))


def pytest_collection_modifyitems(config, items):
    done = {test for _, test in results_in(config.rootpath.with_name(EARLIER_RESULTS))}
    items[:] = [item for item in items if item.nodeid not in done]
