"""Either network, from its shape and its stored weights."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray

from core.nets.language_model import LanguageModel
from core.nets.seq2seq import Seq2Seq
from core.shapes import Seq2SeqShape, Shape

Network = Seq2Seq | LanguageModel


def build_network(
    shape: Shape, weights: Mapping[str, NDArray[np.float16]] | None = None
) -> Network:
    network = Seq2Seq(shape) if isinstance(shape, Seq2SeqShape) else LanguageModel(shape)
    if weights is not None:
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    return network


def stored_weights(network: Network) -> dict[str, NDArray[np.float16]]:
    return {name: tensor.half().cpu().numpy() for name, tensor in network.state_dict().items()}
