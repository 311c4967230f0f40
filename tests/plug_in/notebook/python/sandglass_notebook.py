"""Drives the toy application's Python, and gives it a client of the toy service."""

from sandglass_guest import engine
from sandglass_guest.application import Application


class Notebook(Application):
    def start(self):
        self.provider = self.provider_class(take_ticket=lambda: engine.call("take_ticket", None)[1])

    def acquire(self, thread_id, user_id):
        return self.provider.create()

    def call(self, sandbox, command):
        return self.provider.execute(sandbox, command)

    def release(self, sandbox_id):
        self.provider.destroy(sandbox_id)


APPLICATION = Notebook
