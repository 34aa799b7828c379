"""Settings for conversations and long-term memory."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from caselore.core.records import Mode
from caselore.core.settings.section import Address, Section

Strategy = Literal["window", "summary", "recall"]


def _built_in_or_class(*names: str) -> AfterValidator:
    def check(choice: str) -> str:
        if choice in names or re.fullmatch(r"\w[\w.]*:\w+", choice):
            return choice
        raise ValueError(f"use {', '.join(names)}, or your own class as module:Class")

    return AfterValidator(check)


class MemorySettings(Section):
    strategies: tuple[Strategy, ...] = ("window", "summary", "recall")
    window_tokens: int = Field(default=1000, ge=32)
    summary_tokens: int = Field(default=250, ge=32)
    summariser: Annotated[str, _built_in_or_class("auto", "passthrough", "extractive", "llm")] = (
        "auto"
    )

    mode: Mode = "hybrid"  # "bm25" loads no encoder
    recalled: int = Field(default=3, ge=0, le=20)
    min_score: float = Field(default=0.4, ge=0, le=1)
    vector_weight: float = Field(default=0.4, ge=0, le=1)
    recency_weight: float = Field(default=0.1, ge=0, le=1)
    half_life_days: float = Field(default=90, gt=0)

    episode_days: float | None = Field(default=None, gt=0)
    max_episodes: int | None = Field(default=None, ge=0)  # in each namespace
    conversation_days: float = Field(default=90, gt=0)
    end_idle_days: float | None = Field(default=None, gt=0)

    store: Annotated[str, _built_in_or_class("sqlite", "in-memory", "qdrant")] = "sqlite"
    qdrant_url: Address | None = None  # None: the client's local mode, in the home
    qdrant_collection: str = Field(default="caselore-memory", pattern=r"^[\w-]+$")
