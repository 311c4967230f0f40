from pool import Pool

import sandglass


class Adapter(sandglass.Adapter):
    def start(self):
        self.pool = Pool()

    def acquire(self, thread_id, user_id):
        return self.pool.check_out(f"{user_id}-{thread_id}")

    def call(self, sandbox, command):
        return self.pool.run(sandbox, command)

    def release(self, sandbox_id):
        self.pool.check_in(sandbox_id)
