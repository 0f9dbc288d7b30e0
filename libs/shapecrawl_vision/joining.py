"""Joining pieces that all but touch.

Whether a hairline gap shows depends on size, angle and compression, so copies of a drawing would
otherwise fall into different pieces.
"""

import cv2
import numpy as np

from shapecrawl_vision.arrays import Mask

_SPECK_PERIMETER = 12
_REACH = 0.012
"""Half the widest gap, as a share of the diameter of all the pieces together."""


def joined(mask: Mask) -> Mask:
    """With narrow gaps between pieces filled. A single piece is handed back as it is."""
    pieces, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    # Specks of noise would make a ragged edge, and stepping stones between separate objects.
    specks = [piece for piece in pieces if cv2.arcLength(piece, closed=True) < _SPECK_PERIMETER]
    pieces = [piece for piece in pieces if cv2.arcLength(piece, closed=True) >= _SPECK_PERIMETER]
    if len(pieces) < 2:
        return mask
    mask = cv2.drawContours(mask.copy(), specks, -1, [0], cv2.FILLED)
    _, radius = cv2.minEnclosingCircle(np.vstack(pieces))
    reach = max(1, round(2 * radius * _REACH))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)
    labels = cv2.connectedComponents(mask, ltype=cv2.CV_32S)[1].astype(np.float32)
    # Two pieces are within reach where the highest label nearby is not also the lowest.
    highest = cv2.dilate(labels, disc)
    labels[mask == 0] = mask.size
    between = (highest > cv2.erode(labels, disc)).view(np.uint8)
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, disc)
    return cv2.bitwise_or(mask, cv2.bitwise_and(cv2.dilate(between, disc), cv2.bitwise_or(closed, between)))
