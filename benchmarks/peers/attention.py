"""Attention against cuDNN, PyTorch's flash kernel and FlexAttention. Tensors are (batch, heads, length, size)."""

import ctypes
import itertools
import random
import sys
from collections.abc import Callable
from functools import partial

import torch
from race import Work, device_us, interleave, report, succeed
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

# Whether a query sees a key, as FlexAttention takes it: from the batch, the head, the query and the key.
Mask = Callable[[Tensor | None, Tensor | None, Tensor, Tensor], Tensor]

PEERS = {"cuDNN": SDPBackend.CUDNN_ATTENTION, "PyTorch's flash": SDPBackend.FLASH_ATTENTION}

# Lengths and head sizes, for 16k tokens with a hidden size of 2048. The four tensors are five times the L2 cache.
LONG_CASES = tuple(itertools.product(((4096, 128), (16384, 128), (4096, 64)), (False, True)))


class View(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("shape", ctypes.c_int64 * 4), ("strides", ctypes.c_int64 * 4)]


class Features(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_int64) for name in ("window", "most_pages")),
        *((name, ctypes.c_void_p) for name in ("pages", "key_lengths", "log_sums")),
        ("soft_cap", ctypes.c_float),
        *((name, ctypes.c_bool) for name in ("causal", "masked", "repeatable")),
    ]


def call_of(function: Callable[..., int], tensors: list[Tensor], features: Features) -> Work:
    views = (View * len(tensors))(*(View(x.data_ptr(), tuple(x.shape), x.stride()) for x in tensors))
    return lambda: succeed(function(views, ctypes.byref(features)))


def normal(*shape: int) -> Tensor:
    return torch.randn(shape, device="cuda", dtype=torch.bfloat16)


def poisoned_like(x: Tensor) -> Tensor:
    return torch.full_like(x, float("nan"))


def sdpa(peer: str, q: Tensor, k: Tensor, v: Tensor, causal: bool) -> Tensor:
    with sdpa_kernel(PEERS[peer]):
        grouped = q.shape[1] != k.shape[1]
        return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=grouped)


def causal_mask(_batch: Tensor | None, _head: Tensor | None, query: Tensor, key: Tensor) -> Tensor:
    return key <= query


def error_of(found: Tensor, exact: Tensor, limit: float) -> float:
    error = float((found - exact).norm() / exact.norm())
    if not error < limit:
        sys.exit(f"error: an attention result is wrong, with a relative error of {error}")
    return error


def check(results: list[Tensor], q: Tensor, k: Tensor, v: Tensor, mask: Mask | None, cap: float = 0) -> float:
    """Holds some rows of the last head of each result to f64, and returns the error of the last result."""
    rows = torch.arange(0, q.shape[2], 37, device="cuda")
    scores = q[-1, -1, rows].double() @ k[-1, -1].double().T / q.shape[3] ** 0.5
    scores = cap * (scores / cap).tanh() if cap else scores
    if mask:
        scores.masked_fill_(~mask(None, None, rows[:, None], torch.arange(k.shape[2], device="cuda")), float("-inf"))
    exact = scores.softmax(-1) @ v[-1, -1].double()
    if not all(result.isfinite().all() for result in results):
        sys.exit("error: an attention result is not finite")
    return [error_of(result[-1, -1, rows], exact, 4e-3) for result in results][-1]


def prefill_case(bridge: ctypes.CDLL, name: str, q: Tensor, groups: int, causal: bool, peers: list[str]) -> None:
    """The peer is the fastest of `peers`."""
    k, v = (normal(q.shape[0], groups, *q.shape[2:]) for _ in range(2))
    out = poisoned_like(q)
    ours = call_of(bridge.attend, [q, k, v, out], Features(causal=causal))
    ours()
    calls = {peer: partial(sdpa, peer, q, k, v, causal) for peer in peers}
    error = check([*(call() for call in calls.values()), out], q, k, v, causal_mask if causal else None)
    best = min(calls, key=lambda peer: device_us(calls[peer]))
    rounds = 8 if len(peers) > 1 else 40 if q.shape[2] < 16384 else 20
    report(name + ("_causal" if causal else ""), best, interleave(rounds, device_us, ours, calls[best]), error)


def long_suite(bridge: ctypes.CDLL) -> None:
    for (length, size), causal in LONG_CASES:
        q = normal(16384 // length, 2048 // size, length, size)
        prefill_case(bridge, f"{length}x{size}", q, q.shape[1], causal, ["cuDNN"])


def any_suite(bridge: ctypes.CDLL) -> None:
    """Lengths are drawn evenly in their logarithm, and a batch has 4k to 32k tokens."""
    for _ in range(40):
        length = round(2 ** random.uniform(6, 15))
        size = random.choice((32, 64, 64, 80, 96, 128, 128, 128, 192, 256))
        batch = max(round(2 ** random.uniform(12, 15) / length), 1)
        heads = random.choice((8, 16, 32))
        groups = heads // random.choice((1, 1, 4, 8))
        name = f"{batch}*{heads}/{groups}x{length}x{size}"
        prefill_case(bridge, name, normal(batch, heads, length, size), groups, random.random() < 0.5, list(PEERS))


def decode_case(bridge: ctypes.CDLL, batch: int, queries: int, keys: int) -> None:
    """32 heads of 128 over 8 groups. Our pages of 16 lie in a random order, and the peer's cache is contiguous."""
    heads, groups, size, page = 32, 8, 128, 16
    q = normal(batch, heads, queries, size)
    out = poisoned_like(q)
    order = torch.randperm(batch * keys // page, device="cuda")
    pages = order.argsort().int()
    lengths = torch.full((batch,), keys, device="cuda", dtype=torch.int32)
    features = Features(most_pages=keys // page, pages=pages.data_ptr(), key_lengths=lengths.data_ptr())

    # The calls go round enough copies to be well beyond the L2 cache.
    copies = max((200 << 20) // (4 * batch * keys * groups * size), 1)
    caches = [[normal(batch, groups, keys, size) for _ in range(2)] for _ in range(copies)]
    paged = [[x.transpose(1, 2).reshape(-1, page, groups, size)[order].transpose(1, 2) for x in kv] for kv in caches]
    ours = itertools.cycle([call_of(bridge.attend, [q, k, v, out], features) for k, v in paged])
    peer = itertools.cycle([partial(sdpa, "cuDNN", q, k, v, False) for k, v in caches])
    next(ours)()
    error = check([next(peer)(), out], q, caches[0][0], caches[0][1], None)
    times = interleave(16, device_us, lambda: next(ours)(), lambda: next(peer)())
    report(f"{batch}*{queries}x{keys}", "cuDNN", times, error)


def decode_suite(bridge: ctypes.CDLL) -> None:
    for batch, keys in ((1, 2048), (1, 32768), (4, 8192), (16, 16384), (48, 4096), (128, 2048)):
        for queries in (1, 4):
            decode_case(bridge, batch, queries, keys)


def masked_suite(bridge: ctypes.CDLL) -> None:
    """16 heads of 128, and 16k tokens. Both sides prepare their masks beforehand."""
    length, window, prefix, cap = 16384, 1024, 2048, 50.0
    q, k, v = (normal(1, 16, length, 128) for _ in range(3))
    one_document = torch.zeros(length, device="cuda", dtype=torch.int32)
    documents = (torch.rand(length, device="cuda") < 1 / 2048).cumsum(0).int()
    flex = torch.compile(flex_attention, dynamic=False)

    def case(name: str, mask: Mask, features: Features) -> None:
        out = poisoned_like(q)
        ours = call_of(bridge.attend, [q, k, v, out], features)
        ours()
        modifier = (lambda score, *_place: cap * torch.tanh(score / cap)) if features.soft_cap else None
        peer = partial(
            flex, q, k, v, score_mod=modifier, block_mask=create_block_mask(mask, None, None, length, length)
        )
        error = check([peer(), out], q, k, v, mask, features.soft_cap)
        report(name, "FlexAttention", interleave(12, device_us, ours, peer), error)

    case("window", lambda _b, _h, i, j: (j <= i) & (i - j < window), Features(causal=True, window=window))
    succeed(bridge.prepare_mask(ctypes.c_void_p(documents.data_ptr()), length, 0))
    case("documents", lambda _b, _h, i, j: (j <= i) & (documents[i] == documents[j]), Features(masked=True))
    succeed(bridge.prepare_mask(ctypes.c_void_p(one_document.data_ptr()), length, prefix))
    case("prefix", lambda _b, _h, i, j: (j <= i) | (j < prefix), Features(masked=True))
    case("soft_cap", causal_mask, Features(causal=True, soft_cap=cap))


def backward_case(bridge: ctypes.CDLL, length: int, size: int, causal: bool) -> None:
    """The gradients are held to the peer's, since f64 would not fit."""
    q, k, v, o_gradient = (normal(16384 // length, 2048 // size, length, size) for _ in range(4))
    out, *gradients = (poisoned_like(q) for _ in range(4))
    log_sums = torch.empty(q.shape[:3], device="cuda")
    call_of(bridge.attend, [q, k, v, out], Features(causal=causal, log_sums=log_sums.data_ptr()))()
    result = sdpa("cuDNN", q.requires_grad_(), k.requires_grad_(), v.requires_grad_(), causal)
    peer = partial(torch.autograd.grad, result, (q, k, v), o_gradient, retain_graph=True)
    for repeatable in (False, True):
        features = Features(causal=causal, log_sums=log_sums.data_ptr(), repeatable=repeatable)
        ours = call_of(bridge.attend_backward, [q, k, v, out, o_gradient, *gradients], features)
        for gradient in gradients:
            gradient.fill_(float("nan"))
        ours()
        error = max(error_of(x.float(), y.float(), 6e-3) for x, y in zip(gradients, peer(), strict=True))
        name = f"{length}x{size}{'_causal' if causal else ''}{'_repeatable' if repeatable else ''}"
        report(name, "cuDNN", interleave(4, device_us, ours, peer), error)


def backward_suite(bridge: ctypes.CDLL) -> None:
    for (length, size), causal in LONG_CASES:
        backward_case(bridge, length, size, causal)
