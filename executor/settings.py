"""Settings: flags first, then `EXECUTOR_*` variables, then the user's config file. Never the workspace."""

import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import AliasChoices, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, InitSettingsSource, PydanticBaseSettingsSource, SettingsConfigDict

from executor.errors import ExecutorError
from executor.locations import (
    DEFAULT_POLICY,
    Basics,
    config_file,
    default_cache_dir,
    default_state_dir,
    full_path,
)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="EXECUTOR_", env_ignore_empty=True)

    state_dir: Path = Field(default_factory=default_state_dir)
    cache_dir: Path = Field(default_factory=default_cache_dir)
    policy: str = DEFAULT_POLICY
    model: str = "qwen3.5"
    ollama_host: str = Field("", validation_alias=AliasChoices("ollama_host", "EXECUTOR_OLLAMA_HOST"))
    openai_url: str = ""
    openai_key: SecretStr = SecretStr("")
    allow_cloud: bool = False
    tool_calls: Literal["auto", "native", "prompted", "guided", "none"] = "auto"
    stall_seconds: float = Field(600, gt=0)
    context_tokens: int = Field(16384, ge=1024)
    think: bool | None = None
    thinking_tokens: int = Field(1024, gt=0)
    attempts: int = Field(30, gt=0)
    max_steps: int = Field(50, gt=0)
    max_tokens: int = Field(200_000, gt=0)
    max_seconds: float = Field(3600, gt=0)

    @field_validator("state_dir", "cache_dir")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return full_path(path)

    def basics(self) -> Basics:
        return Basics(self.state_dir, self.cache_dir, self.policy)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        path = config_file()
        saved = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
        return init_settings, env_settings, InitSettingsSource(settings_cls, saved)


def load_settings(**flags: Any) -> Settings:
    """The settings in force. A flag that is None was not given."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        faults = "; ".join(f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())
        raise ExecutorError(
            f"Bad setting ({faults}). Correct the flag, the EXECUTOR_* variable or {config_file()}."
        ) from error
    except (OSError, ValueError) as error:
        raise ExecutorError(
            f"Cannot read {config_file()}: {error}. Correct it, and save it as UTF-8 TOML."
        ) from error
