"""One scale for the scores of different models."""

import numpy as np
from jaxtyping import Float


def confidence(
    peaks: Float[np.ndarray, "people points"], tenfold: bool = False
) -> Float[np.ndarray, "people points"]:
    """Peak heights on a scale of 0 to 1.

    A sure point peaks near 1, or near 10 in a SimCC model whose loss multiplied only the labels by 10. Unless
    that is known, it shows in a person's best peak.
    """
    return (peaks / np.where(tenfold | (peaks.max(1, keepdims=True) > 2), 10, 1)).clip(0, 1)
