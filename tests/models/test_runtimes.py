import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from core.errors import ChinwagError
from core.generation.decoding import score
from core.generation.hardware import resolve_device
from core.generation.loading import load_model
from core.generation.onnx_runtime import OnnxRuntime
from core.generation.options import Decoding
from core.generation.replier import Replier, Request
from core.generation.torch_runtime import TorchRuntime
from core.generation.writer import Writer
from core.model_folder import GRAPHS, INFO, WEIGHTS, read_model, staged
from core.starters import starter_for
from tests import tiny

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
OTHER_RUNTIMES = [
    pytest.param(OnnxRuntime, id="onnx"),
    pytest.param(lambda model: TorchRuntime(model, "cuda"), id="cuda", marks=needs_cuda),
]


@pytest.mark.parametrize("runtime", OTHER_RUNTIMES)
def test_chat_runtimes_agree(runtime):
    model = read_model(starter_for("chat"))

    def evidence(replier):
        encoded = replier.encode([["hi", "Hello!", "my bike broke"], ["any plans?"]])
        texts = [reply for _, reply in tiny.PAIRS[:6]]
        rows = [(row, replier.reply_tokens(text)) for row in range(3) for text in texts]
        return score(encoded.cursor, rows), replier.embed(texts) @ encoded.vectors.T

    log_probs, matches = evidence(Replier(model, runtime(model)))
    true_log_probs, true_matches = evidence(Replier(model, TorchRuntime(model, "cpu")))
    np.testing.assert_allclose(log_probs, true_log_probs, rtol=0.05)
    np.testing.assert_allclose(matches, true_matches, atol=0.1)


@pytest.mark.parametrize("runtime", OTHER_RUNTIMES)
def test_language_model_runtimes_agree(runtime, text_model):
    model = read_model(text_model)
    texts = [
        model.vocabulary.encode(text)
        for text in ("the minutes kept the owl and the hours", "hello")
    ]
    reference = Writer(model, TorchRuntime(model, "cpu")).log_probs(texts)
    np.testing.assert_allclose(Writer(model, runtime(model)).log_probs(texts), reference, rtol=0.03)


def test_a_folder_without_graphs_still_answers(chat_model, tmp_path):
    folder = shutil.copytree(chat_model, tmp_path / "copy", ignore=shutil.ignore_patterns(GRAPHS))
    (choice,) = load_model(folder, "cpu").reply(
        [Request(["good night"])], Decoding(), np.random.default_rng(0)
    )
    assert choice.candidates[0].text == "Sleep tight!"


def test_graphs_hold_neither_weights_nor_paths():
    graphs = [path.read_bytes() for path in (starter_for("chat") / GRAPHS).glob("*.onnx")]
    assert len(graphs) == 3
    assert all(len(graph) < 50_000 and b".py" not in graph for graph in graphs)


def test_answering_on_a_cpu_does_not_import_torch(chat_model):
    program = (
        "import asyncio, pathlib, sys; from core.generation.generator import Generator;"
        "asyncio.run(Generator('cpu').reply(pathlib.Path(sys.argv[1]), ['hello']));"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program, chat_model], check=False).returncode == 0


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_asking_for_a_missing_gpu_names_the_mend():
    assert resolve_device("auto") == "cpu"
    with pytest.raises(ChinwagError, match="--device cpu"):
        resolve_device("cuda")


@pytest.mark.parametrize("name", [INFO, WEIGHTS, "vocabulary.model", f"{GRAPHS}/step.onnx"])
def test_a_damaged_folder_is_reported(chat_model, tmp_path, name):
    folder = shutil.copytree(chat_model, tmp_path / "copy")
    (folder / name).write_bytes((folder / name).read_bytes()[:100])
    with pytest.raises(ChinwagError, match="is damaged"):
        load_model(folder, "cpu")


def test_a_newer_format_is_refused(chat_model, tmp_path):
    folder = shutil.copytree(chat_model, tmp_path / "copy")
    (folder / INFO).write_text(json.dumps({"format": 99}))
    with pytest.raises(ChinwagError, match="newer Chinwag"):
        read_model(folder)


def test_a_failed_write_leaves_the_old_model(chat_model, tmp_path):
    folder = shutil.copytree(chat_model, tmp_path / "models" / "copy")
    with pytest.raises(OSError, match="full"), staged(folder) as new:
        (new / WEIGHTS).write_bytes(b"half")
        raise OSError("full")
    assert read_model(folder).info == read_model(chat_model).info
    assert list(folder.parent.iterdir()) == [folder]
