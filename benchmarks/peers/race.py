"""Timing our kernels against a peer's, and reporting to cutejit-bench."""

import json
import statistics
import sys
import time
from collections.abc import Callable

import torch
import triton

Work = Callable[[], object]

# The GPU waits for this many cycles while a burst is queued, so that Python's time does not count.
HELD_BACK_CYCLES = 1_500_000


def report(case: str, peer: str, times: tuple[float, float], error: float = 0) -> None:
    version = f"PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}, Triton {triton.__version__}"
    row = {"case": case, "peer": peer, "ours_us": times[0], "peer_us": times[1], "rel_error": error}
    print(json.dumps(row | {"peer_version": version}), flush=True)


def interleave(rounds: int, timer: Callable[[Work], float], ours: Work, peer: Work) -> tuple[float, float]:
    """The medians, after a quarter as many rounds of warming up. The two take turns going first."""
    times: tuple[list[float], list[float]] = ([], [])
    for turn in range(rounds + rounds // 4):
        for side in (turn % 2, 1 - turn % 2):
            times[side].append(timer((ours, peer)[side]))
    return statistics.median(times[0][-rounds:]), statistics.median(times[1][-rounds:])


def device_us(work: Work) -> float:
    burst = 5
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.cuda._sleep(HELD_BACK_CYCLES)
    work()
    start.record()
    for _ in range(burst):
        work()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) * 1000 / burst


def host_us(work: Work) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e6


def succeed(status: int) -> None:
    if status != 0:
        sys.exit(1)
