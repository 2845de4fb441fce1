import typer

from chinwag.commands.options import DeviceOption


def doctor(device: DeviceOption = None) -> None:
    """Check the tokens, platform switches, device, database, key and models."""
    import asyncio

    from chinwag.checkup import check_everything
    from chinwag.program_log import start_logging
    from chinwag.settings import load_settings

    settings = load_settings(device=device)
    start_logging(settings)

    async def report() -> bool:
        has_failed = False
        async for subject, finding in check_everything(settings):
            typer.echo(f"{finding.verdict:<5} {subject + ':':<10} {finding.text}")
            has_failed |= finding.verdict == "FAIL"
        return has_failed

    if asyncio.run(report()):
        raise typer.Exit(1)
