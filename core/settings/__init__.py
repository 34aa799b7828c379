"""One frozen settings object: a flag overrides a variable, which overrides the file."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError, model_validator
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from caselore.core.errors import CaseloreError
from caselore.core.settings.answering import AnswerSettings, LearningSettings, LlmSettings
from caselore.core.settings.memory import MemorySettings
from caselore.core.settings.operations import IngestSettings, ScheduleSettings
from caselore.core.settings.quality import QualitySettings
from caselore.core.settings.reading import ReadingSettings
from caselore.core.settings.redaction import RedactionSettings
from caselore.core.settings.removed import without_removed_keys
from caselore.core.settings.retrieval import ChunkingSettings, EmbeddingSettings, SearchSettings
from caselore.core.settings.serving import LogSettings, ServerSettings
from caselore.core.settings.sources import SourceSettings

Overrides = Mapping[str, Mapping[str, Any]]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        frozen=True, extra="forbid", env_prefix="CASELORE_", env_nested_delimiter="__"
    )

    sources: dict[str, SourceSettings] = Field(default_factory=dict)
    reading: ReadingSettings = ReadingSettings()
    redaction: RedactionSettings = RedactionSettings()
    chunking: ChunkingSettings = ChunkingSettings()
    embedding: EmbeddingSettings = EmbeddingSettings()
    ingest: IngestSettings = IngestSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    search: SearchSettings = SearchSettings()
    answer: AnswerSettings = AnswerSettings()
    learning: LearningSettings = LearningSettings()
    llm: LlmSettings = LlmSettings()
    memory: MemorySettings = MemorySettings()
    log: LogSettings = LogSettings()
    server: ServerSettings = ServerSettings()
    quality: QualitySettings = QualitySettings()

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, given: dict[str, Any]) -> dict[str, Any]:
        return without_removed_keys(given)


def load_settings(file: Path, overrides: Overrides | None = None) -> Settings:
    """Read the settings file, if there is one, under the environment and the overrides."""
    return parse_settings(read_settings(file), file, overrides)


def parse_settings(text: str, file: Path, overrides: Overrides | None = None) -> Settings:
    """The settings that a text gives. `file` only names it in errors."""
    try:
        stored = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise _not_toml(file, error) from error

    class Layered(Settings):
        @classmethod
        def settings_customise_sources(
            cls,
            settings_cls: type[BaseSettings],
            init_settings: PydanticBaseSettingsSource,
            env_settings: PydanticBaseSettingsSource,
            dotenv_settings: PydanticBaseSettingsSource,
            file_secret_settings: PydanticBaseSettingsSource,
        ) -> tuple[PydanticBaseSettingsSource, ...]:
            return init_settings, env_settings, InitSettingsSource(settings_cls, stored)

    given: dict[str, Any] = dict(overrides or {})
    try:
        return Settings.model_construct(**dict(Layered(**given)))
    except ValidationError as error:
        raise CaseloreError(_explain(error, file)) from error
    except SettingsError as error:
        raise CaseloreError(
            f"A CASELORE_* variable cannot be read ({error}). "
            "Name a setting as CASELORE_SECTION__KEY, and write a list as JSON."
        ) from error


def read_settings(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return ""
    except UnicodeDecodeError as error:
        raise _not_toml(file, error) from error


def _not_toml(file: Path, error: ValueError) -> CaseloreError:
    return CaseloreError(
        f"{file} is not valid UTF-8 TOML: {error}. Correct it, or run `caselore repair` "
        "to return to the last settings that worked."
    )


def _explain(error: ValidationError, file: Path) -> str:
    first = error.errors()[0]
    path = [str(part) for part in first["loc"]]
    name, where = ".".join(path), f"in {file}, a CASELORE_* variable or a flag"
    if first["type"] == "extra_forbidden":
        return f"Unknown setting {name} {where}; use one of: {', '.join(_names_beside(path))}."
    reason = first["msg"].removeprefix("Value error, ")
    return f"The setting {name} is wrong ({reason}); correct it {where}."


def _names_beside(path: list[str]) -> list[str]:
    if len(path) == 1:
        return list(Settings.model_fields)
    table = SourceSettings if path[0] == "sources" else Settings.model_fields[path[0]].annotation
    is_table = isinstance(table, type) and issubclass(table, BaseModel)
    return list(table.model_fields) if is_table and table else []
