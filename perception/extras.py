"""What to say when a feature needs an optional package."""

from collections.abc import Iterator
from contextlib import contextmanager

from perception.errors import InputError


@contextmanager
def extra(name: str, feature: str) -> Iterator[None]:
    """Goes round the imports that the extra of this name provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise missing_extra(name, feature, str(error.name).partition(".")[0]) from None


def missing_extra(name: str, feature: str, what: str) -> InputError:
    """The error for a feature that needs `what`, which the extra of this name installs."""
    return InputError(f'{feature} needs {what}. In the project\'s folder, run: pip install ".[{name}]"')
