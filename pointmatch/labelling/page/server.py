"""A viser server that only a browser on this machine reaches. It leans on viser's internals."""

import io
import re
import warnings
from contextlib import redirect_stdout
from http import HTTPStatus
from typing import Any
from unittest.mock import patch

import viser
from viser import _messages
from websockets.asyncio import server as sockets

# With any port, as SSH may forward another one. Other names may have been rebound to loopback.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)


class LocalServer(viser.ViserServer):
    def __init__(self, port: int) -> None:
        """It takes the first free port from this one on."""
        usual = sockets.serve
        warnings.filterwarnings("ignore", r"Queued a \w+ on a closed connection")  # a tab has gone

        def serve(*args: Any, process_request: Any, **settings: Any) -> Any:
            def guarded(connection: Any, request: Any) -> Any:
                if not _is_own(request):
                    return connection.respond(HTTPStatus.FORBIDDEN, "Open the printed address.\n")
                if response := process_request(connection, request):
                    response.headers["Content-Security-Policy"] = "frame-ancestors 'none'"
                return response

            return usual(*args, process_request=guarded, **settings)

        with patch.object(sockets, "serve", serve), redirect_stdout(io.StringIO()):
            super().__init__("127.0.0.1", port, "pointmatch", verbose=False)
        for message in (_messages.ShareUrlRequest, _messages.ShareUrlDisconnect):
            self._websock_server.unregister_handler(message)
        self.gui.configure_theme(show_logo=False, show_share_button=False)
        self.scene.configure_environment_map(None)  # so that marks keep their colours
        self.scene.configure_default_lights(False, cast_shadow=False)
        self.scene.add_light_ambient("/light", intensity=3)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.get_port()}"

    def request_share_url(self, verbose: bool = True) -> None:
        """Never, and so not in the moment before its handler is gone either."""

    def stop(self) -> None:
        with redirect_stdout(io.StringIO()):
            super().stop()


def _is_own(request: Any) -> bool:
    hosts, origins = map(request.headers.get_all, ("Host", "Origin"))
    if len(hosts) != 1 or not _LOOPBACK.fullmatch(hosts[0]):
        return False
    # A query could have our page take its orders, and scripts, from another server.
    return origins in ([], [f"http://{hosts[0]}"]) and "?" not in request.path
