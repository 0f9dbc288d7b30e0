"""Scoring a picture's embedding against a phrase, a drawing or another picture. No model is loaded."""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from shapecrawl_schemas.jobs import Embedding
from shapecrawl_schemas.sight import Aim


@dataclass(frozen=True)
class Meaning:
    """What a phrase, a drawing or a picture stands for, in a form that needs no model to score an image."""

    model: str
    vector: tuple[float, ...] = field(repr=False)
    """Of length 1."""
    half: float
    """The cosine that scores 0.5."""
    steepness: float
    centre: tuple[float, ...] = field(default=(), repr=False)
    """What all pictures have in common, if that is to be taken out of each."""
    taken_for: tuple[str, ...] = ()
    """The nouns that the model takes a drawing for, the likeliest first."""

    def cosine(self, embedding: Embedding | None) -> float | None:
        """None unless the same model made the embedding."""
        if not embedding or (embedding.model, len(embedding.vector)) != (self.model, 2 * len(self.vector)):
            return None
        theirs = np.frombuffer(embedding.vector, "<f2") - np.array(self.centre or [0.0])
        length = np.linalg.norm(theirs)
        return float(theirs @ self.vector / length) if 0 < length < math.inf else None

    def score_at(self, cosine: float) -> float:
        # The logistic function, in a form that cannot overflow.
        return (1 + math.tanh(self.steepness * (cosine - self.half) / 2)) / 2

    def as_aim(self) -> Aim:
        vector, centre = (np.array(one, "<f2").tobytes() for one in (self.vector, self.centre))
        return Aim(model=self.model, vector=vector, half=self.half, steepness=self.steepness, centre=centre)

    @classmethod
    def of_aim(cls, aim: Aim) -> Self:
        vector, centre = (tuple(np.frombuffer(one, "<f2").tolist()) for one in (aim.vector, aim.centre))
        return cls(aim.model, vector, aim.half, aim.steepness, centre)
