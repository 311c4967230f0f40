import logging

from deerflow.sandbox.sandbox_provider import get_sandbox_provider
from langchain.agents.middleware import AgentMiddleware


class SandboxMiddleware(AgentMiddleware):
    def before_agent(self, state, runtime):
        turns = state.get("turns", 0) + 1
        logging.getLogger(__name__).info("turn %d of %s", turns, runtime.context["thread_id"])
        return {"turns": turns}

    def after_agent(self, state, runtime):
        if not runtime.context.get("is_subagent"):
            get_sandbox_provider().release(runtime.context["thread_id"])
