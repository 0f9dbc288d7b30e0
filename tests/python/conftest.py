from tests.cli.conftest import samples, shell, web

__all__ = ["samples", "shell", "web"]
