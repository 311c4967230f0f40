"""What a guest gets in place of a closed service's SDK, or of a client that it need not have installed."""

from .sdks import boxlite, e2b, httpx, pydantic, redis, requests, tenki

STAND_INS = {
    module.__name__: module
    for source in (boxlite, e2b, httpx, pydantic, redis, requests, tenki)
    for module in source.MODULES
}
