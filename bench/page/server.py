"""Serve a Gradio page to this machine alone.

`Blocks.launch` is not used: variables in the environment can make it send requests through a
proxy, and it has no way to leave out the routes that serve and take files.
"""

import os
import re
import socket
from collections.abc import Awaitable, Callable
from pathlib import Path
from threading import Thread

import gradio as gr
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware

from harness.errors import InputError

HOST, USUAL_PORT = "127.0.0.1", 7860

_ROUTES = re.compile(
    r"/(|config|theme\.css|favicon\.ico|manifest\.json|(assets|static|svelte)/.+"
    r"|gradio_api/(info|app_id|queue/(join|data)|heartbeat/\w+))"
)
# The browser then refuses any other address, whatever a later Gradio may ask for.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'"
# Gradio's own themes fetch their fonts.
_THEME = gr.themes.Base(
    primary_hue="blue",
    neutral_hue="slate",
    font=[gr.themes.Font("system-ui"), gr.themes.Font("sans-serif")],
    font_mono=[gr.themes.Font("ui-monospace"), gr.themes.Font("monospace")],
)


def listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None:
            return listen(0)
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
        raise InputError(f"Cannot use port {port} ({cause}). Give another --port.") from None


class Server:
    def __init__(self, page: gr.Blocks, listener: socket.socket) -> None:
        self.url = f"http://{HOST}:{listener.getsockname()[1]}/"
        config = uvicorn.Config(_app(page), log_level="critical", timeout_graceful_shutdown=1)
        self._server = uvicorn.Server(config)
        self._thread = Thread(target=self._server.run, args=[[listener]], daemon=True)
        self._thread.start()
        while not self._server.started:
            self._thread.join(0.01)
            if not self._thread.is_alive():
                raise RuntimeError("The demo's server did not start.")

    def wait(self) -> None:
        self._thread.join()

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join(5)


def _app(page: gr.Blocks) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.middleware("http")(_guard)
    # Or a site could point its own name at 127.0.0.1, and read the run's test texts.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])
    return gr.mount_gradio_app(
        app,
        page,
        "",
        server_name=HOST,
        footer_links=[],
        run_history=False,
        ssr_mode=False,
        mcp_server=False,
        enable_monitoring=False,
        theme=_THEME,
        css_paths=Path(__file__).with_name("page.css"),
    )


async def _guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    if not _ROUTES.fullmatch(request.scope["path"]):
        return Response(status_code=404)
    response = await answer(request)
    response.headers["Content-Security-Policy"] = _POLICY
    return response
