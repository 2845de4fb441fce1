"""`chinwag reply`."""

from chinwag.commands.options import (
    DeviceOption,
    ModelOption,
    NoRecallOption,
    SeedOption,
    StrategyOption,
    TemperatureOption,
    TopKOption,
    TopPOption,
)


def reply(
    model: ModelOption = None,
    strategy: StrategyOption = None,
    temperature: TemperatureOption = None,
    top_k: TopKOption = None,
    top_p: TopPOption = None,
    no_recall: NoRecallOption = False,
    seed: SeedOption = None,
    device: DeviceOption = None,
) -> None:
    """Answer JSON Lines of {"turns": [...]} from standard input, in order. Nothing is logged."""
    import asyncio

    from chinwag.batch_replies import answer_lines
    from chinwag.settings import load_settings

    settings = load_settings(
        model=model,
        strategy=strategy,
        temperature=temperature,
        top_k=top_k,
        top_p=top_p,
        recall=False if no_recall else None,
        seed=seed,
        device=device,
    )
    asyncio.run(answer_lines(settings))
