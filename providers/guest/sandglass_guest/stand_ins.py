"""What a guest gets when it imports something from outside its checkout. All else is unmodelled."""

from .sdks import agent_sandbox, boxlite, e2b, http, pydantic, redis, tenki
from .seams import clock, event_loop, executors, files, logs, processes, system, threads

STAND_INS = {
    module.__name__: module
    for source in (
        *(clock, event_loop, executors, files, logs, processes, system, threads),
        *(agent_sandbox, boxlite, e2b, http, pydantic, redis, tenki),
    )
    for module in source.MODULES
}

# Standard modules that touch neither time, threads, chance nor the machine.
HARMLESS_LIBRARIES = frozenset(
    "__future__ abc ast base64 binascii bisect codecs collections contextlib contextvars copy csv "
    "dataclasses decimal difflib enum errno fnmatch fractions functools hashlib heapq hmac html inspect io "
    "ipaddress itertools json keyword math mimetypes ntpath numbers operator posixpath pprint re shlex stat "
    "statistics string struct textwrap traceback types typing unicodedata urllib.parse warnings weakref "
    "zlib".split()
)
