import asyncio

from deerflow.sandbox.sandbox_provider import get_sandbox_provider


async def upload_files(thread_id, files):
    provider = get_sandbox_provider()
    handle = provider.get(await provider.acquire_async(thread_id, "default"))
    await asyncio.to_thread(handle.update_file, "/uploads/file", await files[0].read())
