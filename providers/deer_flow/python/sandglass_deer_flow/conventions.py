"""What deer-flow's providers expect of their sandboxes. An adapter's provider may expect it too."""

from __future__ import annotations

from sandglass_guest.conventions import Conventions

from . import agent_sandbox, services


def _request_of(program: str, script: str) -> str:
    """The E2B provider lists a sandbox's outputs with a loop."""
    return "file listing" if program == "for" and " find " in script else ""


CONVENTIONS = Conventions(
    service_hosts=["*provisioner*"],
    node_names=[services.NODE],
    answer=services.answer,
    request_of=_request_of,
    stand_ins=agent_sandbox.MODULES,
    job_path="/mnt/user-data/workspace/job",
    upload_path="/mnt/user-data/uploads/report.txt",
)
