"""A pytest plugin: tests marked `long` run only with --long."""


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the long set too")


def pytest_configure(config):
    config.addinivalue_line("markers", "long: needs minutes, or large downloads")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("long"):
        items[:] = [item for item in items if not item.get_closest_marker("long")]
