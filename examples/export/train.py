"""Trains a layer through the exported attention, as a custom operator. The argument is libexample_attention.so."""

import copy
import sys
from collections.abc import Callable
from typing import Protocol

import torch
import tvm_ffi
from torch import Tensor

kernels = tvm_ffi.load_module(sys.argv[1])
HEADS, GROUPS, SIZE = 4, 2, 64


class Context(Protocol):
    saved_tensors: tuple[Tensor, ...]
    save_for_backward: Callable[..., None]
    mark_non_differentiable: Callable[..., None]


@torch.library.custom_op("cutejit::attend", mutates_args=())
def attend(q: Tensor, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    o, log_sums = q.new_empty(q.shape), q.new_empty(q.shape[:3], dtype=torch.float32)
    kernels.attend(q.detach(), k.detach(), v.detach(), o, log_sums, q.shape[3] ** -0.5)
    return o, log_sums


def save(ctx: Context, inputs: tuple[Tensor, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(*inputs, *output)
    ctx.mark_non_differentiable(output[1])


def backward(ctx: Context, o_gradient: Tensor, _of_log_sums: Tensor) -> tuple[Tensor, ...]:
    saved = [x.detach() for x in ctx.saved_tensors]
    gradients = tuple(x.new_empty(x.shape) for x in saved[:3])
    kernels.attend_backward(*saved, o_gradient.contiguous(), *gradients, saved[0].shape[3] ** -0.5)
    return gradients


attend.register_autograd(backward, setup_context=save)


def ours(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return attend(q.bfloat16(), k.bfloat16(), v.bfloat16())[0].float()


def in_f32(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """It starts from the same rounded inputs."""
    q, k, v = (x.bfloat16().float() for x in (q, k, v))
    return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)


def loss_of(layer: torch.nn.Module, attention: Callable[..., Tensor], x: Tensor) -> Tensor:
    """The layer learns to repeat its input."""
    q, k, v = layer(x).unflatten(2, (-1, SIZE)).transpose(1, 2).split((HEADS, GROUPS, GROUPS), 1)
    return (attention(q, k, v).transpose(1, 2).flatten(2) - x).square().mean()


def main() -> None:
    torch.manual_seed(0)
    x = torch.randn(3, 333, HEADS * SIZE, device="cuda")
    layer = torch.nn.Linear(HEADS * SIZE, (HEADS + 2 * GROUPS) * SIZE, bias=False, device="cuda")
    optimiser = torch.optim.Adam(layer.parameters(), lr=3e-3)
    losses, errors = [], []
    for _ in range(40):
        optimiser.zero_grad()
        twin = copy.deepcopy(layer)
        loss_of(twin, in_f32, x).backward()
        loss = loss_of(layer, ours, x)
        loss.backward()
        losses.append(loss.item())
        errors.append(((layer.weight.grad - twin.weight.grad).norm() / twin.weight.grad.norm()).item())
        optimiser.step()
    print(f"the loss went from {losses[0]:.3f} to {losses[-1]:.3f}; the gradients differ by at most {max(errors):.4f}")
    if not (losses[-1] < losses[0] and all(error < 0.03 for error in errors)):
        sys.exit("wrong")
    print("right")


if __name__ == "__main__":
    main()
