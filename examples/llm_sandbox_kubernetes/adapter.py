"""Drives vndee/llm-sandbox's Kubernetes pool, on the real client. Run it with --backend kubernetes."""

from typing import Any

from llm_sandbox.kubernetes import KubernetesContainerAPI
from llm_sandbox.pool import PoolConfig, PoolExhaustedError, create_pool_manager

import sandglass


class LlmSandbox(sandglass.Adapter):
    pooled = True
    refusals = (PoolExhaustedError,)

    def start(self) -> None:
        config = PoolConfig(**{"min_pool_size": 1, "max_pool_size": 3, **self.gateway.config.get("pool", {})})
        self.pool = create_pool_manager(backend="kubernetes", config=config)
        self.lent: dict[str, Any] = {}

    def acquire(self, thread_id: str, user_id: str) -> str:
        pooled = self.pool.acquire()
        self.lent[pooled.container_id] = pooled
        return str(pooled.container_id)

    def call(self, sandbox: str, command: str) -> str:
        code, (stdout, _) = KubernetesContainerAPI(self.pool.client).execute_command(sandbox, command)
        if code:
            raise RuntimeError(f"exit code {code}")
        return str(stdout)

    def release(self, sandbox_id: str) -> None:
        self.pool.release(self.lent.pop(sandbox_id))

    def shutdown(self) -> None:
        self.pool.close()
