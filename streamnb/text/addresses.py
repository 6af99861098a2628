"""A sender's address, as a digest that serves to count floods and for nothing else."""

import re
from hashlib import blake2b
from socket import AF_INET6, inet_pton

DIGEST_BYTES = 4
_HASHER = blake2b(digest_size=DIGEST_BYTES)  # copying one is faster than making one
_IPV4_AS_IPV6 = bytes(10) + b"\xff\xff"
_CONCEALED = re.compile(rf"#[0-9a-f]{{{2 * DIGEST_BYTES}}}")


def stand_in(ip: str, key: bytes) -> str:
    """What to send through Redis in an address's place. It counts as that address does."""
    return f"#{conceal(ip, key).hex()}"


def conceal(ip: str, key: bytes) -> bytes:
    """An IPv6 address stands for its /64, since one subscriber has all of that."""
    if _CONCEALED.fullmatch(ip):
        return bytes.fromhex(ip[1:])
    address = ip.encode("utf-8", "surrogatepass")
    if ":" in ip:
        try:
            packed = inet_pton(AF_INET6, ip)
        except OSError, ValueError:
            pass  # any other name for a sender will do as it is
        else:
            is_ipv4 = packed.startswith(_IPV4_AS_IPV6)
            address = b"%d.%d.%d.%d" % tuple(packed[12:]) if is_ipv4 else packed[:8]
    hasher = _HASHER.copy()
    hasher.update(key + address)
    return hasher.digest()
