"""Flags that several commands share. None stands for "as the settings say"."""

from pathlib import Path
from typing import Annotated

import typer

from core.generation.options import Device, Strategy

ModelOption = Annotated[
    Path | None, typer.Option("--model", metavar="MODEL", help="A model folder to use.")
]
DeviceOption = Annotated[
    Device | None, typer.Option("--device", help="Where to run the model; auto prefers a GPU.")
]
SeedOption = Annotated[
    int | None, typer.Option("--seed", min=0, max=2**32 - 1, metavar="N", help="Repeat a result.")
]
StrategyOption = Annotated[
    Strategy | None, typer.Option("--strategy", help="How to find candidates; sample by default.")
]
TemperatureOption = Annotated[
    float | None, typer.Option("--temperature", help="From 0 (safe) to 2 (wild); 0.6 by default.")
]
TopKOption = Annotated[
    int | None, typer.Option("--top-k", help="Sample from this many tokens; 20 by default.")
]
TopPOption = Annotated[
    float | None, typer.Option("--top-p", help="Sample from this share of the probability.")
]
NoRecallOption = Annotated[
    bool, typer.Option("--no-recall", help="Leave out the starter's written replies.")
]
