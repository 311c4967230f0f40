import threading

from deerflow.community.aio_sandbox import AioSandboxProvider

built = []
building = threading.Lock()


def get_sandbox_provider():
    with building:
        if not built:
            built.append(AioSandboxProvider())
    return built[0]
