"""The server, with a tab for each browser that connects."""

from threading import Thread

from viser import ClientHandle

from pointmatch.labelling.page.server import LocalServer
from pointmatch.labelling.page.session import Session
from pointmatch.labelling.page.tab import Tab
from pointmatch.labelling.page.worker import Task


class App:
    def __init__(self, session: Session, port: int) -> None:
        self.session, self.tabs = session, dict[int, Tab]()
        self._scan = next(iter(session.scans))  # where a new tab starts
        Task().start(lambda: session.open(self._scan))  # while the browser starts
        self.server = LocalServer(port)
        self.server.on_client_connect(self._connect)
        self.server.on_client_disconnect(self._disconnect)

    def close(self) -> None:
        for tab in list(self.tabs.values()):
            tab.closed = True
        self.session.close()
        self.server.stop()

    async def _connect(self, client: ClientHandle) -> None:
        tab = self.tabs[client.client_id] = Tab(client, self.session)
        Thread(target=tab.run, args=(self._scan,), daemon=True).start()

    async def _disconnect(self, client: ClientHandle) -> None:
        if tab := self.tabs.pop(client.client_id, None):
            tab.closed = True
            self._scan = tab.desk.opened.name if tab.desk.opened else self._scan
