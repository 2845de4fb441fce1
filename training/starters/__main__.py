"""Rebuild a starter in place. Finished stages are kept under runs/, and not trained again."""

import shutil
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import typer

from core import starters
from core.generation.recall import Written, write_written
from core.model_folder import read_info, staged, write_info
from training.corpus import Corpus
from training.progress import progress_bar
from training.run import train_model
from training.setup import Options
from training.starters.cards import model_card
from training.starters.mixes import everyday
from training.starters.recipes import RECIPES, own_files, stage_data

RUNS = Path("runs")


def rebuild(name: str, data: Path) -> None:
    if name not in RECIPES:
        sys.exit(f"The starters are {', '.join(RECIPES)}.")
    recipe, base = RECIPES[name], None
    for number, stage in enumerate(recipe.stages, start=1):
        out = RUNS / f"{name}-{number}"
        if not out.exists():
            items, held_out = stage_data(recipe.kind, stage, data)
            options = Options(base=base, sizes=stage.sizes, plan=stage.plan)
            with closing(Corpus(recipe.kind, items)) as corpus, progress_bar() as on_step:
                train_model(corpus, out, options, on_step, held_out)
        base = out

    with staged(starters.FOLDER / name) as folder:
        shutil.copytree(out, folder, dirs_exist_ok=True)
        info = replace(read_info(out), is_starter=True)
        write_info(folder, info)
        (folder / "README.md").write_text(model_card(name, recipe, info), encoding="utf-8")
        if recipe.kind == "chat":
            written = (
                Written(*("", *talk.turns)[index - 1 : index + 2])
                for talk in everyday(own_files(stage))
                for index in talk.target_indices
            )
            write_written(folder, written)


if __name__ == "__main__":
    typer.run(rebuild)
