"""Holds `llama` to a NumPy model on small random weights, and gives it damaged folders. The argument is the program."""

import json
import os
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

LLAMA = sys.argv.pop(1)
WIDTH, HEADS, GROUPS, SIZE, INNER, VOCABULARY, LAYERS = 48, 4, 2, 16, 72, 51, 2
CONFIG = {
    "model_type": "llama",
    "num_hidden_layers": LAYERS,
    "hidden_size": WIDTH,
    "num_attention_heads": HEADS,
    "num_key_value_heads": GROUPS,
    "head_dim": SIZE,
    "intermediate_size": INNER,
    "vocab_size": VOCABULARY,
    "rms_norm_eps": 1e-5,
    "rope_theta": 100.0,
    "rope_scaling": {
        "rope_type": "llama3",
        "factor": 8.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 32,
    },
}
PARTS = {
    "input_layernorm": (WIDTH,),
    "self_attn.q_proj": (HEADS * SIZE, WIDTH),
    "self_attn.k_proj": (GROUPS * SIZE, WIDTH),
    "self_attn.v_proj": (GROUPS * SIZE, WIDTH),
    "self_attn.o_proj": (WIDTH, HEADS * SIZE),
    "post_attention_layernorm": (WIDTH,),
    "mlp.gate_proj": (INNER, WIDTH),
    "mlp.up_proj": (INNER, WIDTH),
    "mlp.down_proj": (WIDTH, INNER),
}


def random_weights():
    """They are multiples of 1/64, so each type holds them exactly."""
    shapes = {f"model.layers.{i}.{part}": shape for i in range(LAYERS) for part, shape in PARTS.items()}
    shapes |= {"model.embed_tokens": (VOCABULARY, WIDTH), "lm_head": (VOCABULARY, WIDTH), "model.norm": (WIDTH,)}
    random = np.random.default_rng(1)
    return {f"{name}.weight": random.integers(-20, 21, s) / 64 + (len(s) == 1) for name, s in shapes.items()}


def safetensors(weights, dtype):
    header, data = {"__metadata__": {}}, b""
    for name, x in weights.items():
        typed = (
            (x.astype("<f4").view("<u4") >> 16).astype("<u2")
            if dtype == "BF16"
            else x.astype(f"<f{int(dtype[1:]) // 8}")
        )
        header[name] = {"dtype": dtype, "shape": x.shape, "data_offsets": [len(data), len(data) + typed.nbytes]}
        data += typed.tobytes()
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def last_logits(weights, ids):
    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * weights[name + ".weight"]

    def times(x, name):
        return x @ weights[name + ".weight"].T

    def turned(x):
        first, second = np.split(x.reshape(len(ids), -1, SIZE), 2, -1)
        return np.concatenate([first * cos - second * sin, second * cos + first * sin], -1)

    plain = 100.0 ** (-np.arange(0, SIZE, 2) / SIZE)
    kept = np.clip((32 * plain / (2 * np.pi) - 1) / 3, 0, 1)
    angles = np.arange(len(ids))[:, None, None] * (plain * kept + plain / 8 * (1 - kept))
    cos, sin = np.cos(angles), np.sin(angles)
    x = weights["model.embed_tokens.weight"][ids]
    for layer in (f"model.layers.{i}." for i in range(LAYERS)):
        q, k, v = (times(norm(x, layer + "input_layernorm"), f"{layer}self_attn.{part}_proj") for part in "qkv")
        k, v = (y.repeat(HEADS // GROUPS, 1) for y in (turned(k), v.reshape(len(ids), -1, SIZE)))
        p = np.exp(np.einsum("ihd,jhd->hij", turned(q), k) / SIZE**0.5) * np.tri(len(ids))
        attended = np.einsum("hij,jhd->ihd", p / p.sum(-1, keepdims=True), v).reshape(len(ids), -1)
        x = x + times(attended, layer + "self_attn.o_proj")
        gate, up = (times(norm(x, layer + "post_attention_layernorm"), f"{layer}mlp.{y}_proj") for y in ("gate", "up"))
        x = x + times(gate / (1 + np.exp(-gate)) * up, layer + "mlp.down_proj")
    return times(norm(x[-1], "model.norm"), "lm_head")


class Llama(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        os.environ["CUTE_CACHE_DIR"] = cls.enterClassContext(tempfile.TemporaryDirectory())

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.weights = random_weights()
        self.save()

    def save(self, dtype="BF16", **changes):
        (self.folder / "config.json").write_text(json.dumps(CONFIG | changes))
        (self.folder / "model.safetensors").write_bytes(safetensors(self.weights, dtype))

    def run_llama(self, *flags):
        command = [LLAMA, "--model", self.folder, "--prompt-ids", "1", "--tokens", "1", *flags]
        return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)

    def ids(self, *flags):
        result = self.run_llama(*flags)
        self.assertEqual(result.returncode, 0, result.stderr)
        return [int(word) for word in result.stdout.splitlines()[-1].split(",")]

    def assert_refused(self, cause, *flags):
        result = self.run_llama(*flags)
        self.assertEqual((result.returncode, result.stdout), (1, ""), result.stderr)
        self.assertIn(cause, result.stderr)

    def test_several_files_of_each_type_give_the_logits(self):
        (self.folder / "model.safetensors").unlink()
        files = {name: ("BF16", "F16", "F32")[i % 3] for i, name in enumerate(self.weights)}
        for dtype in set(files.values()):
            own = {name: x for name, x in self.weights.items() if files[name] == dtype}
            (self.folder / dtype).write_bytes(safetensors(own, dtype))
        (self.folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))
        prompt = list(range(3, 40))
        ids = self.ids("--prompt-ids", ",".join(map(str, prompt)), "--tokens", "4", "--logits", self.folder / "logits")
        found, exact = np.loadtxt(self.folder / "logits"), last_logits(self.weights, prompt + ids[:-1])
        self.assertLess(np.linalg.norm(found - exact) / np.linalg.norm(exact), 0.02)
        self.assertEqual(ids[-1], found.argmax())

    def test_sampling_draws_from_the_likeliest_tokens(self):
        # With one embedding for all tokens, each step has the same logits.
        self.weights["model.embed_tokens.weight"][:] = self.weights["model.embed_tokens.weight"][0]
        self.save()
        flags = ("--temperature", "0.8", "--top-p", "0.7", "--tokens", "150")
        ids = self.ids(*flags, "--logits", self.folder / "logits")
        p = np.exp(np.loadtxt(self.folder / "logits") / 0.8)
        p[np.array([p[p > own].sum() for own in p]) >= 0.7 * p.sum()] = 0
        expected, counts = len(ids) * p / p.sum(), np.bincount(ids, minlength=VOCABULARY)
        self.assertGreater(np.count_nonzero(p), 2)
        self.assertTrue((abs(counts - expected) <= 4 * np.sqrt(expected)).all(), (counts, expected))
        self.assertEqual(self.ids(*flags, "--tokens", "12"), ids[:12])
        self.assertNotEqual(self.ids(*flags, "--tokens", "12", "--seed", "1"), ids[:12])

    def test_an_unsupported_config_is_named(self):
        for cause, changes in {
            '"gpt2"': {"model_type": "gpt2"},
            "attention_bias": {"attention_bias": True},
            '"yarn"': {"rope_scaling": {"rope_type": "yarn"}},
            "hidden_size must be a positive": {"hidden_size": "48"},
            "must divide": {"num_key_value_heads": 3},
            "config.json implies [1073741824,48]": {"vocab_size": 1 << 30},
            "no tensor model.layers.2": {"num_hidden_layers": 3},
        }.items():
            self.save(**changes)
            self.assert_refused(cause)

    def test_a_damaged_file_is_named(self):
        file = self.folder / "model.safetensors"
        whole = file.read_bytes()
        for cause, data in {
            "ends before its tensor": whole[:-1],
            "whole safetensors header": b"\xff" * 8 + whole[8:],
            "parse error": whole[:8] + b"x" + whole[9:],
            '"F64"': safetensors(self.weights, "F64"),
        }.items():
            file.write_bytes(data)
            self.assert_refused(cause)
        self.weights["model.norm.weight"][0] = np.nan
        self.save()
        self.assert_refused("not numbers")
        (self.folder / "model.safetensors.index.json").write_text('{"weight_map": {"x": "../other"}}')
        self.assert_refused("not a file in its folder")

    def test_a_bad_flag_is_named(self):
        self.assert_refused("from 0 to 50", "--prompt-ids", "1,51")
        self.assert_refused("--prompt-ids", "--prompt-ids", "1,,2")
        self.assert_refused("2048 positions", "--tokens", "2048")
        self.assert_refused("--temperature", "--temperature", "nan")
        self.assert_refused("no flag --top-k", "--top-k", "5")


unittest.main()
