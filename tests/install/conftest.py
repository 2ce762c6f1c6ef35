from tests.sources.answers.conftest import listener, session  # noqa: F401
