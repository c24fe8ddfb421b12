"""A gateway on the bench: its devices and its clock are a simulator's. `imhoff_edge.bench` has the rules."""

import logging
import math
import socket
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from datetime import tzinfo
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from imhoff_edge.bench import PROTOCOL, Ack, Channel, Link, Ready, Refusal, ServedSensor, Tick, Welcome
from imhoff_edge.durations import SECOND, Duration
from imhoff_edge.errors import ImhoffError, InputError
from imhoff_edge.gateway.clock import steady
from imhoff_edge.gateway.core import Gateway
from imhoff_edge.gateway.lineup import Post, find_posts
from imhoff_edge.gateway.process import Stop
from imhoff_edge.gateway.servers import Servers, require_alive
from imhoff_edge.modbus.bus import find_buses
from imhoff_edge.model.manifest import Model
from imhoff_edge.path.clock import zone_of_times
from imhoff_edge.path.lab import LabResult
from imhoff_edge.settings.links import Endpoint
from imhoff_edge.settings.records import Device, Settings
from imhoff_edge.store.ledger import Ledger

log = logging.getLogger(__name__)

GLANCE = 0.2  # Seconds.


def follow(settings: Settings, bench: Endpoint, stop: Stop, state_dir: Path | None = None) -> None:
    """Without `state_dir`, each simulator gets a new temporary folder."""
    posts = find_posts(settings)
    log.info("Waiting for a simulator at %s.", bench)
    with ExitStack() as opened:
        while not stop:
            try:
                connection = socket.create_connection((bench.host, bench.port), 2)
                connection.settimeout(30)
            except OSError:
                time.sleep(GLANCE)
                continue
            with closing(Channel(connection)) as channel:
                try:
                    if welcome := _welcome(channel, stop):
                        opened.close()
                        scratch = partial(TemporaryDirectory, prefix="imhoff-", ignore_cleanup_errors=True)
                        folder = state_dir or Path(opened.enter_context(scratch()))
                        own = _on_bench(settings, welcome, connection, folder)
                        _Session(own, posts, welcome, channel, opened).run(stop)
                except (ConnectionError, TimeoutError):
                    log.info("The simulator has gone. Waiting for another at %s.", bench)
                    time.sleep(GLANCE)
                except ImhoffError as error:
                    with suppress(OSError):
                        channel.send(Refusal(str(error)))
                    raise


def _welcome(channel: Channel, stop: Stop) -> Welcome | None:
    while not stop:
        if message := channel.receive(GLANCE):
            if not isinstance(message, Welcome) or message.protocol != PROTOCOL:
                raise ImhoffError("The simulator speaks another version of the bench protocol.")
            return message
    return None


class _Session:
    def __init__(
        self, settings: Settings, posts: Sequence[Post], welcome: Welcome, channel: Channel, opened: ExitStack
    ) -> None:
        def zone_of(model: Model) -> tzinfo | None:
            return zone_of_times(welcome.zone, model.zone)

        self._channel, self._stall_after = channel, welcome.stall_after / SECOND
        self._gateway = Gateway(settings, posts, zone_of, simulated=True)
        opened.callback(self._gateway.close, save=False)
        self._servers = Servers(self._gateway, opened)
        self._ledger = Ledger(settings.state_dir, since=math.inf)
        self._buses = find_buses(settings.devices, settings.inputs)
        for bus in self._buses:
            opened.callback(bus.client.close)
        sensors = tuple(ServedSensor(post.target, post.settings.address, post.base.id) for post in posts)
        plc, web = (str(place) if place else None for place in (self._servers.plc, self._servers.web))
        channel.send(Ready(plc, web, str(settings.state_dir), sensors))

    def run(self, stop: Stop) -> None:
        try:
            while not stop:
                require_alive(self._servers.threads)
                if tick := self._newest_tick():
                    self._poll(tick.time)
        finally:
            self._gateway.image.status = self._gateway.image.status._replace(stalls_at=0)

    def _newest_tick(self) -> Tick | None:
        tick = None
        while message := self._channel.receive(0 if tick else GLANCE):
            last = tick.time if tick else self._gateway.image.status.time
            if not isinstance(message, Tick) or (last is not None and message.time <= last):
                raise ImhoffError("The simulator must send ticks, each later than the last.")
            tick = message
            for result in tick.results:
                self._ledger.add(
                    result.target, LabResult(result.start, result.end, result.known, result.value)
                )
        return tick

    def _poll(self, moment: int) -> None:
        self._gateway.look()
        readings = {k: r for bus in self._buses for unit in bus.sweep(moment) for k, r in unit.items()}
        self._gateway.poll(moment, readings, steady() + self._stall_after)
        self._channel.send(Ack(moment, tuple(name for name, reading in readings.items() if reading.fault)))


def _on_bench(settings: Settings, welcome: Welcome, connection: socket.socket, state_dir: Path) -> Settings:
    own, simulator = connection.getsockname()[0], connection.getpeername()[0]
    devices = {}
    for name in dict.fromkeys(source.device for source in settings.inputs.values()):
        if name not in welcome.devices:
            raise InputError(f"The simulator has no device {name!r}.")
        devices[name] = _linked(settings.devices[name], welcome.devices[name], simulator)
    settings = replace(settings, devices=devices, state_dir=state_dir)
    if not welcome.own_ports:
        return settings
    serve = replace(settings.serve, listen=Endpoint(own, 0), serial=None, allow=(simulator,))
    return replace(settings, serve=serve, web=settings.web and replace(settings.web, listen=Endpoint(own, 0)))


def _linked(device: Device, link: Link, simulator: str) -> Device:
    timeout = Duration(link.timeout or device.timeout)
    device = replace(device, tcp=None, rtu_over_tcp=None, serial=None, timeout=timeout)
    if link.kind == "serial":
        return replace(device, serial=Path(link.address), parity="N")
    place = Endpoint.parse(link.address)
    place = Endpoint(simulator, place.port) if place.host in ("0.0.0.0", "::") else place
    return replace(device, tcp=place) if link.kind == "tcp" else replace(device, rtu_over_tcp=place)
