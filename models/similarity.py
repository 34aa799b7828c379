"""Putting any encoder's cosines on one scale.

Unrelated texts score 0.05 with one model and 0.75 with another, so no fixed cosine means
"relevant". Each encoder is measured once on a few invented questions and answers instead.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

import numpy as np

from caselore.core.vectors import Floats
from caselore.models.encoder import Encoder

Cosine = TypeVar("Cosine", float, Floats)

_ANCHORS = {
    "My parcel never turned up": "If an order has not arrived ten days after dispatch, contact us "
    "with the tracking number and we will trace the parcel or send a replacement.",
    "The dishwasher won't drain": "Water left in the tub usually means a blocked filter. Take out "
    "the lower rack, twist the filter free, and rinse it under the tap.",
    "Can I take my dog on the train?": "Pets travel free of charge on all rail services, provided "
    "that they are on a lead or in a carrier and stay off the seats.",
    "query times out on a big table": "Slow SELECT statements often scan every row. Add an index "
    "on the filtered column, or raise the statement timeout for the session.",
    "When do I have to file my taxes?": "Income tax returns are due by the end of January. A late "
    "return brings a fixed penalty even when nothing is owed.",
    "How much paracetamol is safe?": "Adults may take one or two 500 mg tablets up to four times "
    "a day. A larger dose can damage the liver.",
    "bike gears keep slipping": "A chain that jumps between sprockets points to a stretched cable. "
    "Turn the barrel adjuster on the derailleur half a turn at a time.",
    "nobody can hear me on video calls": "Check that the right microphone is chosen under Audio, "
    "and that the browser has permission to use it during meetings.",
    "Why did my bread not rise?": "Dough stays flat when the yeast is old or the water was too "
    "hot. Leave it somewhere warm until it has doubled.",
    "How many days off do new staff get?": "Employees earn 25 days of paid annual leave from "
    "their first year, in addition to public holidays.",
    "tomato leaves are turning yellow": "Yellowing of a plant's lower leaves is a sign of too much "
    "water or too little nitrogen. Feed weekly once fruit has set.",
    "I want to end my lease early": "A tenant may leave before the fixed term ends only under a "
    "break clause, or if the landlord agrees in writing.",
}


@dataclass(frozen=True)
class SimilarityScale:
    """Maps a cosine to about 0 for unrelated texts and 1 for a question and its answer."""

    unrelated: float
    matching: float

    def __call__(self, cosine: Cosine) -> Cosine:
        return (cosine - self.unrelated) / max(self.matching - self.unrelated, 1e-3)


@lru_cache(maxsize=8)
def similarity_scale(encoder: Encoder) -> SimilarityScale:
    questions = encoder.embed_queries(list(_ANCHORS))
    cosines = questions @ encoder.embed_documents(list(_ANCHORS.values())).T
    paired = np.eye(len(_ANCHORS), dtype=bool)
    return SimilarityScale(float(cosines[~paired].mean()), float(cosines[paired].mean()))
