"""The suites whose peers only PyTorch or Triton offers. cutejit-bench runs this, and reads a JSON object a line.

usage: peers BRIDGE_LIBRARY SUITE SEED
"""

import ctypes
import random
import sys

import attention
import compiling
import grouped
import llm
import torch

SUITES = {
    "attention": attention.long_suite,
    "attention_any": attention.any_suite,
    "attention_backward": attention.backward_suite,
    "attention_decode": attention.decode_suite,
    "attention_masked": attention.masked_suite,
    "compile": compiling.compile_suite,
    "grouped": grouped.grouped_suite,
    "llm": llm.llm_suite,
}


def main(library: str, suite: str, seed: str) -> None:
    random.seed(int(seed))
    torch.manual_seed(int(seed))
    SUITES[suite](ctypes.CDLL(library))


if __name__ == "__main__":
    main(*sys.argv[1:])
