"""The peers' end of harness.peers: a process that prepares a row's work, and times one turn of it when asked.

Each request is a line of fields between tabs on the standard input, and gets one line in reply:

    start                           an empty line, once the imports are done
    prepare ROW                     the peer's name, for each way of doing that work
    time WAY CLOCK CALLS BATCHES    the seconds for one call; ways count from 0

The GPU is idle at every reply. The process ends with its input.
"""
import importlib
import os
import statistics
import sys
import time
import traceback
from typing import Callable, NamedTuple


def crash(*exception):
    """Ends at once: an ordinary exit waits for the libraries' threads, and Lua would wait with it."""
    traceback.print_exception(*exception)
    sys.stderr.flush()
    os._exit(1)


sys.excepthook = crash

# What a library prints goes to the standard error. No child may keep the replies open, or Lua would miss a crash.
replies = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
os.register_at_fork(after_in_child=replies.close)


def optional(name):
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        print(f"{name} is not installed, so it is left out", file=sys.stderr)
        return None


cupy, torch = optional("cupy"), optional("torch")


class Peer(NamedTuple):
    name: str
    ways: Callable  # from a row's name to a list of functions; it raises for a name that it does not know
    wait: Callable  # for all queued work, given the last result
    trim: Callable = lambda: None  # gives unused memory back to the driver
    event: Callable = None
    milliseconds: Callable = None  # between two events


def cupy_peer(ways):
    device = cupy.cuda.Device()
    return Peer("CuPy", ways, lambda _: device.synchronize(), cupy.get_default_memory_pool().free_all_blocks,
                cupy.cuda.Event, cupy.cuda.get_elapsed_time)


def torch_peer(ways):
    return Peer("PyTorch", ways, lambda _: torch.cuda.synchronize(), torch.cuda.empty_cache,
                lambda: torch.cuda.Event(enable_timing=True), torch.cuda.Event.elapsed_time)


def device_time(peer, f, calls, _):
    """As clocks.device in harness.lua."""
    marks = []
    for _ in range(calls + 1):
        f()
        marks.append(peer.event())
        marks[-1].record()
    marks[-1].synchronize()
    return statistics.median_low(map(peer.milliseconds, marks, marks[1:])) / 1000


def host_time(peer, f, calls, batches):
    """As clocks.host in harness.lua."""
    seconds = []
    for _ in range(batches + 1):
        start = time.perf_counter()
        for _ in range(calls - 1):
            f()
        peer.wait(f())
        seconds.append(time.perf_counter() - start)
    return statistics.median_low(seconds[1:]) / calls


CLOCKS = {"device": device_time, "host": host_time}


def prepare(peers, row):
    ways = []
    for peer in peers:
        ways += [(peer, f) for f in peer.ways(row)]
        peer.wait(None)
        peer.trim()
    return ways


def serve(*peers):
    """Answers requests until they end. A peer that is not installed is given as None."""
    peers, ways = [peer for peer in peers if peer], []
    for line in sys.stdin:
        request, *fields = line.rstrip("\n").split("\t")
        if request == "prepare":
            ways.clear()  # the last row's arrays go before the next are made
            ways += prepare(peers, *fields)
            reply = "\t".join(peer.name for peer, _ in ways)
        elif request == "time":
            way, clock, calls, batches = fields
            reply = CLOCKS[clock](*ways[int(way)], int(calls), int(batches))
        else:
            assert request == "start", f"unknown request: {line}"
            reply = ""
        print(reply, file=replies, flush=True)
