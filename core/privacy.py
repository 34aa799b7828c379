"""Switches that stop dependencies from reporting home or printing adverts."""

import os

_SWITCHES = {
    "DO_NOT_TRACK": "1",
    "SCARF_NO_ANALYTICS": "true",
    "RAGAS_DO_NOT_TRACK": "true",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "UNSTRUCTURED_DISABLE_NOTICE": "1",
    "LANGSMITH_TRACING": "false",
}


def switch_off_telemetry() -> None:
    """Set each switch that the user has not set; child processes inherit them."""
    for name, value in _SWITCHES.items():
        os.environ.setdefault(name, value)
