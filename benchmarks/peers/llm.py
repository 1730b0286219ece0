"""One token of `examples/llama` against the same model in PyTorch, compiled and replayed from one CUDA graph."""

import ctypes
import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import torch
from race import Work, device_us, interleave, report, succeed
from torch import Tensor
from torch.nn.functional import linear, rms_norm, scaled_dot_product_attention, silu

# What runs one layer, as `run_layer` does.
Step = Callable[..., Tensor]

POSITION = 1024
ROUNDS = 8
# Our sequence grows with each call, so the prompt is shorter by about half of the calls of a race.
PROMPT_LENGTH = POSITION - 36


@dataclass(frozen=True)
class Config:
    """It has the names of config.json."""

    num_hidden_layers: int
    hidden_size: int
    intermediate_size: int
    head_dim: int
    tie_word_embeddings: bool
    num_attention_heads: int = 32
    num_key_value_heads: int = 8
    vocab_size: int = 128256
    rope_theta: float = 500000.0
    rms_norm_eps: float = 1e-5
    model_type: str = "llama"

    def head_counts(self) -> list[int]:
        return [self.num_attention_heads, self.num_key_value_heads, self.num_key_value_heads]


MODELS = {"llama_3.2_1b": Config(16, 2048, 8192, 64, True), "llama_3_8b": Config(32, 4096, 14336, 128, False)}


class Layer(NamedTuple):
    """Projections that have one input are joined, as serving engines have them."""

    attention_norm: Tensor
    qkv: Tensor
    out: Tensor
    feed_norm: Tensor
    gate_up: Tensor
    down: Tensor


def matrix(rows: int, columns: int) -> Tensor:
    return torch.empty(rows, columns, device="cuda", dtype=torch.bfloat16).normal_(0, columns**-0.5)


def norm_weight(c: Config) -> Tensor:
    return torch.empty(c.hidden_size, device="cuda", dtype=torch.bfloat16).uniform_(0.5, 1.5)


def run_layer(c: Config, x: Tensor, w: Layer, cache: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """The rows of `x` are the last tokens of `cache`, which is (K and V, groups, tokens, head size)."""

    def turned(heads: Tensor) -> Tensor:
        first, second = heads.chunk(2, -1)
        return torch.cat((first * cos - second * sin, second * cos + first * sin), -1).to(x.dtype)

    count = x.shape[0]
    qkv = linear(rms_norm(x, x.shape[1:], w.attention_norm, c.rms_norm_eps), w.qkv)
    q, k, v = qkv.unflatten(1, (-1, c.head_dim)).transpose(0, 1).split(c.head_counts())
    cache[0, :, -count:], cache[1, :, -count:] = turned(k), v
    attended = scaled_dot_product_attention(turned(q)[None], cache[:1], cache[1:], is_causal=count > 1, enable_gqa=True)
    x = x + linear(attended[0].transpose(0, 1).flatten(1), w.out)
    gate, up = linear(rms_norm(x, x.shape[1:], w.feed_norm, c.rms_norm_eps), w.gate_up).chunk(2, -1)
    return x + linear(silu(gate) * up, w.down)


class Model:
    """It has random weights."""

    def __init__(self, c: Config) -> None:
        self.c = c
        width, inner = c.hidden_size, c.intermediate_size
        self.embeddings = matrix(c.vocab_size, width)
        self.unembeddings = self.embeddings if c.tie_word_embeddings else matrix(c.vocab_size, width)
        self.final_norm = norm_weight(c)
        self.layers = [
            Layer(
                norm_weight(c),
                matrix(sum(c.head_counts()) * c.head_dim, width),
                matrix(width, c.num_attention_heads * c.head_dim),
                norm_weight(c),
                matrix(2 * inner, width),
                matrix(width, inner),
            )
            for _ in range(c.num_hidden_layers)
        ]

    def by_name(self) -> dict[str, Tensor]:
        """The tensors as a checkpoint has them."""
        tensors = {"model.embed_tokens": self.embeddings, "model.norm": self.final_norm, "lm_head": self.unembeddings}
        names = ["input_layernorm", "post_attention_layernorm", *(f"self_attn.{x}_proj" for x in "qkvo")]
        names += [f"mlp.{x}_proj" for x in ("gate", "up", "down")]
        for number, w in enumerate(self.layers):
            qkv = w.qkv.split([heads * self.c.head_dim for heads in self.c.head_counts()])
            parts = (w.attention_norm, w.feed_norm, *qkv, w.out, *w.gate_up.chunk(2), w.down)
            tensors |= {f"model.layers.{number}.{name}": x for name, x in zip(names, parts, strict=True)}
        return {f"{name}.weight": x for name, x in tensors.items()}

    def forward(self, tokens: Tensor, length: int, dtype: torch.dtype, step: Step) -> Callable[[], Tensor]:
        """What gives the logits after `tokens`, which end a sequence of `length`. Earlier keys are random."""
        c = self.c
        frequencies = c.rope_theta ** -(torch.arange(0, c.head_dim, 2, device="cuda") / c.head_dim)
        angles = torch.arange(length - len(tokens), length, device="cuda")[:, None] * frequencies
        cos, sin = angles.cos(), angles.sin()
        shape = (2, c.num_key_value_heads, length, c.head_dim)
        caches = [torch.randn(shape, device="cuda", dtype=dtype) for _ in self.layers]

        def logits() -> Tensor:
            x = self.embeddings[tokens].to(dtype)
            for layer, cache in zip(self.layers, caches, strict=True):
                x = step(c, x, Layer(*(w.to(dtype) for w in layer)), cache, cos, sin)
            last = rms_norm(x[-1], x.shape[1:], self.final_norm.to(dtype), c.rms_norm_eps)
            return linear(last, self.unembeddings.to(dtype))

        return logits


def peer_of(model: Model) -> Work:
    token = torch.zeros(1, device="cuda", dtype=torch.int64)
    logits = model.forward(token, POSITION + 1, torch.bfloat16, torch.compile(run_layer, dynamic=False))
    logits()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        token.copy_(logits().argmax())
    return lambda: (graph.replay(), logits)  # `logits` keeps the caches alive.


def start_ours(bridge: ctypes.CDLL, model: Model) -> None:
    tensors = model.by_name()
    weight = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)(lambda name: tensors[name.decode()].data_ptr())
    prompt = torch.randint(model.c.vocab_size, (PROMPT_LENGTH,), dtype=torch.int32)
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "config.json").write_text(json.dumps(asdict(model.c)))
        ids = ctypes.c_void_p(prompt.data_ptr())
        succeed(bridge.start_model(folder.encode(), weight, ids, PROMPT_LENGTH, 2 * POSITION))


def check_ours(bridge: ctypes.CDLL, model: Model, length: int) -> float:
    """Our last logits may be at most twice as far from those in f32 as PyTorch's own in bf16 are."""
    tokens, found = torch.empty(length, dtype=torch.int32), torch.empty(model.c.vocab_size)
    succeed(bridge.finish_model(ctypes.c_void_p(tokens.data_ptr()), length, ctypes.c_void_p(found.data_ptr())))
    exact, rounded = (model.forward(tokens.cuda(), length, t, run_layer)() for t in (torch.float32, torch.bfloat16))
    error, peer_error = (float((x - exact).norm() / exact.norm()) for x in (found.cuda(), rounded))
    if not error < 2 * peer_error:
        sys.exit(f"error: the logits are wrong, with a relative error of {error} against PyTorch's {peer_error}")
    return error


def llm_case(bridge: ctypes.CDLL, name: str, model: Model) -> None:
    start_ours(bridge, model)
    length = PROMPT_LENGTH

    def ours() -> None:
        nonlocal length
        length += 1
        succeed(bridge.decode_token())

    times = interleave(ROUNDS, device_us, ours, peer_of(model))
    report(name, "PyTorch, compiled", times, check_ours(bridge, model, length))


def llm_suite(bridge: ctypes.CDLL) -> None:
    for name, config in MODELS.items():
        llm_case(bridge, name, Model(config))
