"""Notice where the data contradicts the way in which its columns are read.

Each check looks for evidence, and gives a message with a way out. --as-is says that the reading is meant.
"""

from fourfold.aggregate.meaning.evidence import Pairs
from fourfold.aggregate.meaning.labels import (
    refuse_gap_markers,
    refuse_margins,
    refuse_other_codes,
    refuse_unnamed_counts,
)
from fourfold.aggregate.meaning.lists import refuse_flags_as_sets, refuse_sequences_as_sets
from fourfold.aggregate.meaning.scores import (
    refuse_confidence_as_score,
    refuse_confidence_beside_unread_answers,
    refuse_one_hot_beside_other_scores,
    refuse_other_order,
    refuse_stray_score_column,
)

__all__ = [
    "Pairs",
    "refuse_confidence_as_score",
    "refuse_confidence_beside_unread_answers",
    "refuse_flags_as_sets",
    "refuse_gap_markers",
    "refuse_margins",
    "refuse_one_hot_beside_other_scores",
    "refuse_other_codes",
    "refuse_other_order",
    "refuse_sequences_as_sets",
    "refuse_stray_score_column",
    "refuse_unnamed_counts",
]
