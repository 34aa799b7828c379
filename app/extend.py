"""What a team needs to write its own memory store or summariser. These names are public."""

from caselore.core.records import Turn
from caselore.memory.records import Conversation, Memory, Proposal, Summary
from caselore.memory.stores.contract import MemoryStoreContract
from caselore.memory.stores.protocol import MemoryStore, Selection
from caselore.memory.summarisers import Summariser

__all__ = [
    "Conversation",
    "Memory",
    "MemoryStore",
    "MemoryStoreContract",
    "Proposal",
    "Selection",
    "Summariser",
    "Summary",
    "Turn",
]
