"""Names for the random streams."""

from hashlib import blake2b


def stream_key(seed: int, *names: object) -> int:
    """64 bits that depend on the seed and names alone, and so not on the order of the genes."""
    text = "\0".join(map(str, (seed, *names)))
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little")
