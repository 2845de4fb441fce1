"""`chinwag chat`."""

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


def chat(
    model: ModelOption = None,
    strategy: StrategyOption = None,
    temperature: TemperatureOption = None,
    top_k: TopKOption = None,
    top_p: TopPOption = None,
    no_recall: NoRecallOption = False,
    seed: SeedOption = None,
    device: DeviceOption = None,
) -> None:
    """Chat in the terminal. Piped in, each line gets one line in reply."""
    import asyncio

    from bots.terminal import Margin, announce, run_terminal
    from chinwag.retraining.in_terminal import terminal_jobs
    from chinwag.settings import load_settings
    from chinwag.wiring import open_engine

    settings = load_settings(
        strategy=strategy,
        temperature=temperature,
        top_k=top_k,
        top_p=top_p,
        recall=False if no_recall else None,
        seed=seed,
        device=device,
    )

    async def converse() -> None:
        async with open_engine(settings, in_terminal=True, pinned_model=model) as engine:
            async with terminal_jobs(engine.store, settings):
                await run_terminal(engine)
            await announce(engine, Margin(is_interactive=False))

    asyncio.run(converse())
