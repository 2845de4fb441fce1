"""Settings, from flags, then the environment and `.env`, then `chinwag.toml`."""

import io
import os
import re
import sys
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from dotenv.parser import parse_stream
from platformdirs import user_config_path, user_data_path
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationError,
)
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from bots.accounts import DiscordAccount, TelegramAccount
from core.errors import ChinwagError
from core.generation.options import Decoding, Device, Strategy
from core.shapes import Kind

ENV_FILE = Path(".env")
TOML_FILE = Path("chinwag.toml")
ENCODING = "utf-8-sig"  # Windows editors write a byte-order mark

WHERE_TO_GET_A_TOKEN = {
    "telegram": "For Telegram, send /newbot to @BotFather and put TELEGRAM_BOT_TOKEN=... in .env.",
    "discord": "For Discord, make an application at https://discord.com/developers/applications, "
    "choose Bot, then Reset Token, and put DISCORD_BOT_TOKEN=... in .env.",
}


def _split(value: Any) -> list[str]:
    """Take `a, b`, `["a", "b"]`, a TOML array or one bare number."""
    return re.findall(r"""[^\s,;'"\[\]]+""", str(value))


def _matching(pattern: str, wanted: str) -> AfterValidator:
    def check(value: str | SecretStr) -> str | SecretStr:
        text = value.get_secret_value() if isinstance(value, SecretStr) else value
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"it should be {wanted}")
        return value

    return AfterValidator(check)


def _named(name: str) -> Any:
    """A setting whose variable goes without the CHINWAG_ prefix."""
    return Field(None, validation_alias=name)


def _usual_key_file() -> Path:
    """On macOS the config folder is the data folder, so there the key has one of its own."""
    name = "chinwag-key" if sys.platform == "darwin" else "chinwag"
    return user_config_path(name, appauthor=False, roaming=True) / "key"


Location = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
Token = Annotated[SecretStr, _matching(r"[\w.:-]+", "the token alone, with no spaces")]
HttpUrl = Annotated[
    str,
    _matching(r"https?://\S+", "an address that begins with http:// or https://"),
    AfterValidator(lambda url: url.rstrip("/")),
]
SocketUrl = Annotated[str, _matching(r"wss?://\S+", "an address that begins with ws:// or wss://")]
ChatName = Annotated[
    str,
    _matching(r"((telegram|discord):)?-?\d+", "chats such as telegram:-100123, discord:456"),
]
ChannelId = Annotated[
    str,
    _matching(r"(discord:)?\d+", "channel ids, which are numbers"),
    AfterValidator(lambda name: name.removeprefix("discord:")),
]


class Settings(BaseSettings):
    """Every field is described in docs/settings.md."""

    model_config = SettingsConfigDict(
        env_prefix="CHINWAG_",
        env_file=ENV_FILE,
        env_file_encoding=ENCODING,
        env_ignore_empty=True,
        extra="ignore",  # .env is shared with Docker Compose
        frozen=True,
        str_strip_whitespace=True,
    )

    telegram_bot_token: Token | None = _named("telegram_bot_token")
    telegram_api_url: HttpUrl = "https://api.telegram.org"

    discord_bot_token: Token | None = _named("discord_bot_token")
    discord_api_url: HttpUrl | None = None
    discord_gateway_url: SocketUrl | None = None
    discord_channels: Annotated[frozenset[ChannelId], NoDecode, BeforeValidator(_split)] = Field(
        default_factory=frozenset, validate_default=False
    )
    discord_training_permitted: bool = False

    allowed_chats: Annotated[frozenset[ChatName], NoDecode, BeforeValidator(_split)] = Field(
        default_factory=frozenset, validate_default=False
    )

    operator_contact: str | None = None

    home: Location = Field(default_factory=lambda: user_data_path("chinwag", appauthor=False))
    database_url: SecretStr | None = None  # None is SQLite, in `home`
    key: SecretStr | None = None
    key_file: Location = Field(default_factory=_usual_key_file)

    device: Device = "auto"
    model: Location | None = None
    headline_model: Location | None = None
    text_model: Location | None = None

    strategy: Strategy = Decoding().strategy
    temperature: float = Decoding().temperature
    top_k: int = Decoding().top_k
    top_p: float = Decoding().top_p
    candidates: int = Decoding().candidates
    recall: bool = Decoding().recall
    seed: int | None = None

    health_host: str = "127.0.0.1"
    health_port: int | None = Field(None, ge=0, le=65535)  # None tries the usual one; 0 is off
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], BeforeValidator(lambda v: str(v).lower())
    ] = "info"

    @property
    def telegram(self) -> TelegramAccount | None:
        token = self.telegram_bot_token
        return TelegramAccount(token.get_secret_value(), self.telegram_api_url) if token else None

    @property
    def discord(self) -> DiscordAccount | None:
        if not self.discord_bot_token:
            return None
        return DiscordAccount(
            self.discord_bot_token.get_secret_value(),
            self.discord_api_url,
            self.discord_gateway_url,
            self.discord_channels,
        )

    @property
    def models(self) -> dict[Kind, Path | None]:
        """What stands in for each kind of starter."""
        return {"chat": self.model, "headline": self.headline_model, "text": self.text_model}

    @property
    def decoding(self) -> Decoding:
        return Decoding(
            strategy=self.strategy,
            temperature=self.temperature,
            top_k=self.top_k,
            top_p=self.top_p,
            candidates=self.candidates,
            recall=self.recall,
            seed=self.seed,
        )

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        toml_settings = InitSettingsSource(settings_cls, _read_toml())
        return init_settings, env_settings, dotenv_settings, toml_settings


def load_settings(**flags: Any) -> Settings:
    """Read and check the settings. A flag that is None was not given."""
    _check_names()
    try:
        settings = Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        # Never echo the value or chain the error: it may be a token.
        first = error.errors()[0]
        name = str(first["loc"][0])
        problem = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        raise ChinwagError(
            f"The {name} setting ({variable_for(name)}) is not valid: {problem}."
        ) from None
    _ = settings.decoding  # checks its ranges
    return settings


def variable_for(name: str) -> str:
    return name.upper() if name.endswith("_bot_token") else f"CHINWAG_{name.upper()}"


def _check_names() -> None:
    """A slip in `CHINWAG_ALLOWED_CHATS` must not quietly open the bot to everyone."""
    for name in os.environ:
        if re.match("CHINWAG_(ALLOW|WHITE)|ALLOWED_CHAT", name.upper()):  # Compose passes .env so
            _refuse_near_miss(name, "The environment", likeness=0)
        elif name.upper().startswith("CHINWAG_"):  # an orchestrator adds some, unlike any of ours
            _refuse_near_miss(name, "The environment", likeness=0.9)
    if not ENV_FILE.is_file():
        return
    for entry in parse_stream(io.StringIO(_read(ENV_FILE))):
        line = entry.original.string.strip().removeprefix("export ").lstrip()
        if entry.value is None and re.match("CHINWAG_|TELEGRAM_|DISCORD_", line, re.IGNORECASE):
            name = re.split(r"\W", line)[0]
            raise ChinwagError(f"{ENV_FILE} gives {name} no value. Write it as {name}=value.")
        is_ours = re.match("CHINWAG_|ALLOWED_CHAT", line, re.IGNORECASE)
        _refuse_near_miss(entry.key or "", str(ENV_FILE), likeness=0 if is_ours else 0.9)


def _refuse_near_miss(name: str, source: str, *, likeness: float) -> None:
    known = [variable_for(field) for field in Settings.model_fields]
    if name.upper() not in known and (meant := get_close_matches(name.upper(), known, 1, likeness)):
        guess = next((it for it in known if it.startswith(name.upper())), meant[0])
        raise ChinwagError(f"{source} sets {name}, which is no setting. Is it {guess}?")


def _read_toml() -> dict[str, Any]:
    if not TOML_FILE.is_file():
        return {}
    try:
        values = tomllib.loads(_read(TOML_FILE))
    except tomllib.TOMLDecodeError as error:
        raise ChinwagError(f"{TOML_FILE} is not valid TOML: {error}.") from None
    if unknown := sorted(values.keys() - Settings.model_fields.keys()):
        known = ", ".join(Settings.model_fields)
        raise ChinwagError(f"{TOML_FILE} has no setting named {unknown[0]}. Choose from {known}.")
    return {name: value for name, value in values.items() if value != ""}


def _read(path: Path) -> str:
    try:
        return path.read_text(ENCODING)
    except UnicodeDecodeError:
        raise ChinwagError(f"{path} is not UTF-8. Save it again as UTF-8.") from None
    except OSError as error:
        raise ChinwagError(f"{path} can't be read: {error.strerror}.") from None
