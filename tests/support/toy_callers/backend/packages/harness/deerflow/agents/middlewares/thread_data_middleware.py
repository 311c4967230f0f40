from langchain.agents.middleware import AgentMiddleware


class ThreadDataMiddleware(AgentMiddleware):
    pass
