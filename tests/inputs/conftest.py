from tests.history.conftest import inside  # noqa: F401
