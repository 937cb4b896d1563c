"""What a kept trace of Python has: values of each kind, an exception, a generator and a coroutine."""

import time


def describe(number, flag, real, text, data, nothing, other):
    return text


def fail():
    raise KeyError


def countdown():
    yield 2
    yield 1


class Pause:
    def __await__(self):
        yield


async def fetch(name):
    await Pause()


def main():
    describe(-7, True, 2.5, "tea", b"\0x", None, [])
    try:
        fail()
    except KeyError:
        sum(countdown())
    request = fetch("page")
    request.send(None)
    time.sleep(0.01)
    next(request.__await__(), None)


main()
