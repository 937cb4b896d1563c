import asyncio
import sqlite3

database = sqlite3.connect(":memory:")


def price(item: str) -> int:
    return int(database.execute("select length(?) * 100", [item]).fetchone()[0])


async def order(item: str, delay: float) -> int:
    await asyncio.sleep(delay)
    return price(item)


async def main() -> None:
    await asyncio.gather(order("tea", 0.01), order("coffee", 0.3))


asyncio.run(main())
