"""Which sources may answer a Zendesk brand's ticket, as far as the settings tell."""

from caselore.core.errors import UsageError
from caselore.core.settings import Settings
from caselore.ingest.sources.registry import source_options
from caselore.ingest.sources.site import host_of
from caselore.ingest.sources.zendesk import ZendeskSettings


def sources_for_brand(settings: Settings, name: str, subdomain: str) -> list[str] | None:
    """All but other brands' help centres, or None if there are none of those."""
    is_own: dict[str, bool] = {}
    for source, table in settings.sources.items():
        options = source_options(source, table) if table.type == "zendesk" else None
        if isinstance(options, ZendeskSettings) and options.articles and options.locales:
            host = host_of(options.url or "")
            if options.brands:
                is_own[source] = name.casefold() in map(str.casefold, options.brands)
            else:  # a team's own domain does not say whose it is
                is_hosted = host.endswith(".zendesk.com")
                is_own[source] = not is_hosted or host == f"{subdomain.lower()}.zendesk.com"
    if all(is_own.values()):
        return None
    if not any(is_own.values()):
        raise UsageError(
            f"Caselore has no help centre of this ticket's brand ({name}). An admin can add it as "
            "a source, or list the brand in another source's brands."
        )
    return [source for source in settings.sources if is_own.get(source, True)]
