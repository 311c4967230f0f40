"""Drives Shipyard's Bay as its routes do. Give `--gateways 1 --config config.yaml`."""

from app.config import settings
from app.database import db_service
from app.models import CreateShipRequest, ExecRequest
from app.services.docker_service import docker_service
from app.services.ship_service import ship_service
from app.services.status_checker import status_checker

import sandglass
from sandglass import server

server.supply({"GET /health": {}, "POST /shell/exec": server.run()})


class Full(Exception):
    pass


class Bay(sandglass.Adapter):
    callers = ("turn",)
    hard_cap = True
    refusals = (Full,)

    async def start(self) -> None:
        settings.max_ship_num = self.gateway.config["replicas"]
        settings.behavior_after_max_ship = "reject"
        await db_service.create_tables()
        await docker_service.initialize()
        await status_checker.start()

    async def acquire(self, thread_id: str, user_id: str) -> str:
        try:
            request = CreateShipRequest(ttl=self.gateway.config["idle_timeout"])
            return f"{(await ship_service.create_ship(request, thread_id)).id} {thread_id}"
        except ValueError as error:
            raise Full(error) from error

    async def call(self, sandbox: str, command: str) -> str:
        ship, session = sandbox.split()
        request = ExecRequest(type="shell/exec", payload={"command": command})
        reply = await ship_service.execute_operation(ship, request, session)
        if not reply.success:
            raise RuntimeError(reply.error)
        return str(reply.data["stdout"])

    def release(self, sandbox_id: str) -> None:
        """A ship lives until its time is up."""

    async def shutdown(self) -> None:
        await status_checker.stop()
        await docker_service.close()
