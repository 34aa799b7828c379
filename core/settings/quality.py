"""Settings for quality reports and the gate."""

from caselore.core.settings.section import Section


class QualitySettings(Section):
    pass
