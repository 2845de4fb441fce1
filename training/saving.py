"""A trained network as the files of a model folder."""

import shutil
from dataclasses import replace
from pathlib import Path

from core.model_folder import GRAPHS, WRITTEN, ModelInfo, StoredModel, write_info, write_weights
from core.nets.network import Network, stored_weights
from core.vocabulary import Vocabulary


def write_model(
    folder: Path,
    network: Network,
    vocabulary: Vocabulary,
    info: ModelInfo,
    base: StoredModel | None,
) -> ModelInfo:
    """Fill an empty folder. Returns `info` with its version, and with what it inherits."""
    info = replace(info, version=write_weights(folder, stored_weights(network), vocabulary))
    if base:
        info = replace(
            info, parent=base.info.version, is_private=info.is_private or base.info.is_private
        )
        if (base.folder / WRITTEN).exists():
            shutil.copyfile(base.folder / WRITTEN, folder / WRITTEN)
    if base and base.info.shape == info.shape and (base.folder / GRAPHS).is_dir():
        (folder / GRAPHS).mkdir()  # graphs hold no weights, so the base's will do
        for graph in (base.folder / GRAPHS).iterdir():
            shutil.copyfile(graph, folder / GRAPHS / graph.name)
    else:
        from training.export import export_graphs  # seconds to import, and a retrain never needs it

        export_graphs(info.shape, folder / GRAPHS)
    write_info(folder, info)
    return info
