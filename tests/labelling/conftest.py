from tests.commands.conftest import model, trained

__all__ = ["model", "trained"]
