"""Saves a random model with transformers, and holds the logits of `llama` to its own. It needs PyTorch.

usage: against_transformers.py LLAMA
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from transformers import LlamaConfig, LlamaForCausalLM

ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500000.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 128,
}

torch.manual_seed(0)
for tied, size in ((True, 64), (False, 128)):
    config = LlamaConfig(
        vocab_size=1001,
        hidden_size=512,
        intermediate_size=1376,
        num_hidden_layers=3,
        num_attention_heads=8,
        num_key_value_heads=2,
        head_dim=size,
        initializer_range=0.05,
        tie_word_embeddings=tied,
        rope_parameters=dict(ROPE),
    )
    model = LlamaForCausalLM(config)
    for weight in model.parameters():
        weight.data = weight.data.bfloat16().float()
    prompt = torch.randint(1001, (300,)).tolist()
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder, max_shard_size="10MB")
        logits = Path(folder) / "logits"
        flags = ["--model", folder, "--prompt-ids", ",".join(map(str, prompt)), "--tokens", "6", "--logits", logits]
        ids = subprocess.run([sys.argv[1], *flags], stdout=subprocess.PIPE, text=True, check=True).stdout.split()[-1]
        found = torch.tensor([float(word) for word in logits.read_text().split()])
    with torch.no_grad():
        exact = model(torch.tensor([prompt + [int(word) for word in ids.split(",")[:-1]]])).logits[0, -1]
    error = float((found - exact).norm() / exact.norm())
    print(f"with heads of {size}, the logits differ by {error:.4f}")
    assert error < 0.03
