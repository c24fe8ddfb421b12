"""Everything through which a gateway can be reached."""

import logging
from contextlib import ExitStack
from threading import Thread

from imhoff_edge.errors import ImhoffError
from imhoff_edge.gateway.core import Gateway
from imhoff_edge.modbus.rtu_server import RtuServer
from imhoff_edge.modbus.tcp_server import TcpServer
from imhoff_edge.settings.links import Endpoint
from imhoff_edge.settings.records import Web

log = logging.getLogger(__name__)


class Servers:
    """They are closed with `opened`. `plc` and `web` are where they listen."""

    def __init__(self, gateway: Gateway, opened: ExitStack) -> None:
        serve = gateway.settings.serve
        self.plc: Endpoint | None = None
        self.web: Endpoint | None = None
        self.threads: list[Thread] = []
        if serve.listen:
            tcp = TcpServer(gateway.image, serve.listen, serve.allow, serve.max_clients)
            opened.callback(tcp.close)
            self.plc = tcp.endpoint
            self.threads.append(tcp.thread)
            log.info("Serving Modbus TCP on %s.", self.plc)
        if serve.line and serve.unit:
            rtu = RtuServer(gateway.image, serve.line, serve.unit)
            opened.callback(rtu.close)
            self.threads.append(rtu.thread)
        if serve.lab_window is not None:
            self._open_window(gateway, serve.lab_window, opened)
        if gateway.settings.web:
            self._open_page(gateway, gateway.settings.web, opened)

    # Each of these is imported only if it is wanted, to save memory.

    def _open_window(self, gateway: Gateway, address: int, opened: ExitStack) -> None:
        from imhoff_edge.upkeep.logbook import Logbook
        from imhoff_edge.upkeep.window import LabWindow

        targets = {s.settings.address: s.served.model.target.name for s in gateway.status.sensors}
        window = LabWindow(Logbook.of_gateway(gateway), address, gateway.settings.serve.order, targets)
        opened.callback(window.close)
        gateway.image.window = window
        self.threads.append(window.thread)

    def _open_page(self, gateway: Gateway, web: Web, opened: ExitStack) -> None:
        from imhoff_edge.web.server import WebServer

        server = WebServer(gateway, web)
        opened.callback(server.close)
        self.web = server.endpoint
        self.threads.append(server.thread)
        log.info("Serving the status page at http://%s/", self.web)


def require_alive(threads: list[Thread]) -> None:
    """A gateway that has lost a part ends, to be started again whole."""
    for thread in threads:
        if not thread.is_alive():
            raise ImhoffError(f"The gateway's {thread.name} thread has ended.")
