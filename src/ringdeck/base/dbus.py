"""Calls over D-Bus. Each has a time limit, starts no service, and fails with a UserError."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from jeepney import DBusAddress, DBusErrorResponse, MatchRule, MessageFlag, new_method_call
from jeepney.io.blocking import DBusConnection, open_dbus_connection
from jeepney.wrappers import unwrap_msg

from ringdeck.base.errors import UserError, reason

TIMEOUT = 2.0
Target = tuple[str, str, str]  # a service's name, an object's path and an interface
DAEMON = ("org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus")
PROPERTIES = "org.freedesktop.DBus.Properties"


class Refused(UserError):
    """The bus answered with an error, as it does when there is no such service, object or method."""


class Bus:
    """One open connection. Use it on one thread, inside `connected`."""

    def __init__(self, connection: DBusConnection, timeout: float) -> None:
        self._connection = connection
        self._timeout = timeout
        self.own_name: str = connection.unique_name
        self._calls_to_us = connection.filter(MatchRule(type="method_call")).queue

    def call(self, target: Target, method: str, signature: str | None = None, *values: object) -> Any:
        """Call a method, and return its first result, if it has one."""
        service, path, interface = target
        message = new_method_call(DBusAddress(path, service, interface), method, signature, values)
        message.header.flags |= MessageFlag.no_auto_start
        try:
            results = unwrap_msg(self._connection.send_and_get_reply(message, timeout=self._timeout))
        except DBusErrorResponse as error:
            raise Refused(f"{service} refused {method} ({error.name})") from error
        return results[0] if results else None

    def wait_for_call(self) -> tuple[Any, ...]:
        """Return the arguments of the next call that is made to `own_name`."""
        return tuple(self._connection.recv_until_filtered(self._calls_to_us, timeout=self._timeout).body)

    def at_each_signal(self, rule: str, services: Iterable[str]) -> Iterator[None]:
        """Yield at once, and after each signal that fits a match rule or says that a service came or went."""
        signals = self._connection.filter(MatchRule(type="signal")).queue
        for each in (rule, *(f"member=NameOwnerChanged,arg0={service}" for service in services)):
            self.call(DAEMON, "AddMatch", "s", f"type=signal,{each}")
        while True:
            yield
            self._connection.recv_until_filtered(signals)


def session_address(variables: Mapping[str, str]) -> str:
    usual = f"unix:path={variables.get('XDG_RUNTIME_DIR', '')}/bus"
    return variables.get("DBUS_SESSION_BUS_ADDRESS", usual)


@contextlib.contextmanager
def connected(address: str, timeout: float = TIMEOUT) -> Iterator[Bus]:
    """Connect to "SYSTEM", or to the bus at an address such as `unix:path=/run/user/1000/bus`."""
    try:
        with open_dbus_connection(address, auth_timeout=timeout) as connection:
            yield Bus(connection, timeout)
    except TimeoutError as error:
        raise UserError(f"D-Bus gave no answer within {timeout:g} s") from error
    except (OSError, ValueError, RuntimeError) as error:  # the last two are jeepney's for a bad address
        raise UserError(f"cannot use D-Bus: {reason(error)}") from error
