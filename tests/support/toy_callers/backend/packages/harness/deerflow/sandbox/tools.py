"""Callers of our own for the toy provider, laid out as deer-flow's. Only a lead agent releases."""

import asyncio

from deerflow.sandbox.sandbox_provider import get_sandbox_provider
from langchain.tools import tool


@tool("bash")
def bash_tool(runtime, command):
    provider, thread = get_sandbox_provider(), runtime.context["thread_id"]
    handle = provider.get(thread) or provider.get(provider.acquire(thread, runtime.context["user_id"]))
    return handle.execute_command(command)


async def bash_on_a_thread(runtime, command):
    return await asyncio.to_thread(bash_tool.func, runtime, command)


bash_tool.coroutine = bash_on_a_thread


@tool("write_file")
def write_file_tool(runtime, path, content):
    get_sandbox_provider().get(runtime.context["thread_id"]).write_file(path, content)
    return "OK"


@tool("read_file")
def read_file_tool(runtime, path):
    return get_sandbox_provider().get(runtime.context["thread_id"]).read_file(path)
