"""Drives agentscope-runtime's SandboxManager, on real docker-py, redis-py, requests and pydantic."""

from agentscope_runtime.sandbox.manager import SandboxManager
from agentscope_runtime.sandbox.model import SandboxManagerEnvConfig

import sandglass


class AgentScope(sandglass.Adapter):
    pooled = True
    leases = ()

    def start(self) -> None:
        settings = {"redis_enabled": True, "pool_size": 1, "watcher_scan_interval": 60}
        settings |= self.gateway.config.get("manager", {})
        self.manager = SandboxManager(SandboxManagerEnvConfig(default_mount_dir="/srv/mounts", **settings))
        self.manager.__enter__()

    def acquire(self, thread_id: str, user_id: str) -> str:
        name = self.manager.create_from_pool(meta={"session_ctx_id": f"{user_id}-{thread_id}"})
        if not name:
            raise RuntimeError("no container could be made")
        return str(name)

    def call(self, sandbox: str, command: str) -> str:
        reply = self.manager.call_tool(sandbox, "run_shell_command", {"command": command})
        return str(reply.get("stdout", reply))

    def release(self, sandbox_id: str) -> None:
        self.manager.release(sandbox_id)

    def shutdown(self) -> None:
        self.manager.__exit__(None, None, None)
