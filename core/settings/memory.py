"""Settings for conversations and long-term memory."""

from caselore.core.settings.section import Section


class MemorySettings(Section):
    pass
