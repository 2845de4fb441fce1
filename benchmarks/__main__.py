"""`make bench ARGS="DATA [NAME...]"`: speed and memory, beside the peers and the targets."""

import platform
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

import typer

from benchmarks.table import HEADING, Bench
from chinwag.commands.options import DeviceOption
from core.generation.hardware import resolve_device, usable_cores

# Named, not imported, so that torch is loaded only for the rows that need it.
ROWS = {
    "launch": "launch:beside_torch",
    "smollm": "replies:beside_smollm",
    "chatterbot": "replies:beside_chatterbot",
    "eager": "replies:beside_eager",
    "serve": "serving:under_load",
    "memory": "serving:over_a_long_run",
    "training": "train_speed:beside_joey",
}
OTHER_TABLES = {"commands": "sweep:model_commands", "log": "sweep:log_commands"}
PARTS = ROWS | OTHER_TABLES
USUAL = [name for name in ROWS if name != "memory"]


def main(
    data: Annotated[Path, typer.Argument(exists=True, help="The public data; see docs/speed.md.")],
    names: Annotated[
        list[str] | None,
        typer.Argument(help=f"Any of: {', '.join(PARTS)}. By default: {', '.join(USUAL)}."),
    ] = None,
    device: DeviceOption = "cpu",
    minutes: Annotated[float, typer.Option(help="How long Joey NMT trains.")] = 4,
    messages: Annotated[
        int, typer.Option(min=1, help="How many each peer answers. Other rows scale with it.")
    ] = 40,
    log_rows: Annotated[int, typer.Option(min=2_000, help="The large log's size.")] = 1_000_000,
) -> None:
    names = names or USUAL
    if unknown := set(names) - PARTS.keys():
        raise typer.BadParameter(f"{unknown.pop()} is none of {', '.join(PARTS)}.")
    bench = Bench(data, resolve_device(device), minutes, messages, log_rows)
    libraries = ", ".join(f"{name} {version(name)}" for name in ("torch", "onnxruntime"))
    print(
        f"{platform.system()} {platform.machine()}, {usable_cores()} cores, on {bench.device}; "
        f"Python {platform.python_version()}, {libraries}."
    )
    if ROWS.keys() & names:
        print(f"\n{HEADING}")
    for name in (name for name in PARTS if name in names):
        if name in OTHER_TABLES:
            print()
        for line in resolve_name(f"benchmarks.{PARTS[name]}")(bench):
            print(line, flush=True)


if __name__ == "__main__":
    typer.run(main)
