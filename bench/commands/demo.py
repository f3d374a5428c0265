"""`bench demo`."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Self

from bench.page.showing import Showing
from harness.errors import InputError
from harness.predicting.saved import Plugins
from harness.store.folder import RunFolder

if TYPE_CHECKING:
    from bench.page.server import Server


@dataclass(frozen=True)
class Demo:
    """A page that is being served, until `close` or the end of a `with` block."""

    url: str
    models: list[str]
    notes: list[str]
    """Which configs are not on the page, and why."""
    server: "Server"

    def wait(self) -> None:
        self.server.wait()

    def close(self) -> None:
        self.server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def demo(
    run: str | Path,
    *,
    only: Sequence[str] = (),
    port: int | None = None,
    device: str = "auto",
    plugin: Plugins = (),
) -> Demo:
    """Serve a page on 127.0.0.1 to try a run's saved models. It returns once the page is up."""
    if find_spec("gradio") is None:
        raise InputError(
            "The demo needs Gradio, which is not installed. "
            "Install it with: pip install 'finetune-bench[demo]'"
        )
    showing = Showing(RunFolder(run), only, device, plugin)
    from bench.page.layout import build_page
    from bench.page.server import Server, listen

    listener = listen(port)  # before the models, which can take minutes
    try:
        showing.load()
        server = Server(build_page(showing), listener)
    except BaseException:
        listener.close()
        raise
    return Demo(server.url, [model.name for model in showing.models], showing.notes, server)
