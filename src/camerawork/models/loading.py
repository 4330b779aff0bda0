"""One message for a model that won't load, in place of the libraries' chatter and tracebacks."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from camerawork.errors import UserError, first_line


@contextmanager
def loading(name: str, advice: str, *libraries: Any) -> Iterator[None]:
    """`libraries` are those of diffusers and transformers that are in use. Download bars stay."""
    with ExitStack() as undo:
        for logging in (library.utils.logging for library in libraries):
            undo.callback(logging.set_verbosity, logging.get_verbosity())
            logging.set_verbosity(logging.CRITICAL)
            if hasattr(logging, "set_tqdm_hook"):
                undo.callback(logging.set_tqdm_hook, logging.set_tqdm_hook(_hidden_bar))
            elif logging.is_progress_bar_enabled():
                undo.callback(logging.enable_progress_bar)
                logging.disable_progress_bar()
        try:
            yield
        except UserError:
            raise
        except Exception as error:
            # The hub, the file formats and the model classes each raise types of their own.
            cause = first_line(error).split(". If you were trying")[0]
            raise UserError(f"Can't load the model {name}: {cause}. {advice}") from error


def _hidden_bar(make: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return make(*args, **kwargs | {"disable": True})
