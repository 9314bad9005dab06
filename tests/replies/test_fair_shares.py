import asyncio
import threading

import pytest

from chat import database


@pytest.mark.django_db(transaction=True)
async def test_one_persons_slow_work_leaves_threads_for_everyone_else():
    is_over = threading.Event()

    async def work(user_id, job):
        database.work_for(user_id)
        return await database.in_thread(job)

    slow = [asyncio.create_task(work(1, is_over.wait)) for _ in range(20)]
    try:
        assert await asyncio.wait_for(asyncio.create_task(work(2, lambda: "Sent")), 30) == "Sent"
    finally:
        is_over.set()
    assert await asyncio.gather(*slow) == [True] * 20
