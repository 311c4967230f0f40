"""Drives pool.py. Try: sandglass check --adapter adapter.py --profile steady"""

from pool import Pool

import sandglass


class PoolAdapter(sandglass.Adapter):
    def start(self) -> None:
        self.pool = Pool(self.gateway.name, marks_before_stop=self.gateway.config.get("fixed", False))

    def acquire(self, thread_id: str, user_id: str) -> str:
        return self.pool.check_out(f"{user_id}-{thread_id}")

    def call(self, sandbox: str, command: str) -> str:
        return self.pool.run(sandbox, command)

    def release(self, sandbox_id: str) -> None:
        self.pool.check_in(sandbox_id)
