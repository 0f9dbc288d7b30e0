"""Which addresses may be connected to."""

from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
# Older Pythons call most of this block global.
_PROTOCOL_ASSIGNMENTS = IPv4Network("192.0.0.0/24")


def refusal(address: str, allowed: Sequence[IPv4Network | IPv6Network], use: str = "crawl") -> str | None:
    """Why a socket's address is off limits, and what allows it; None if it may be used."""
    target = _destination(ip_address(address.partition("%")[0]))
    if _is_public(target) or any(target in network for network in allowed):
        return None
    network = "127.0.0.0/8" if target.version == 4 and target.is_loopback else ip_network(target)
    return f"{target} is not a public address. To {use} it, set SHAPECRAWL_ALLOW_NETS={network}"


def _destination(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """Some IPv6 addresses are only a way to reach an IPv4 one."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        return address.is_global and address in _GLOBAL_UNICAST
    return address.is_global and not address.is_multicast and address not in _PROTOCOL_ASSIGNMENTS
