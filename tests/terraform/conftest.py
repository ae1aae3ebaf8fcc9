import pytest


@pytest.fixture
def write(workspace):
    """Puts files in the workspace, as the user would. A lone text becomes main.tf."""

    def write(files):
        for name, text in (files if isinstance(files, dict) else {"main.tf": files}).items():
            (workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (workspace / name).write_text(text)

    return write
