"""The error model of a site that has not been calibrated."""

import numpy as np

from mdskf_ros.core.error_model.model import ErrorModel
from mdskf_ros.core.error_model.odds import NlosOdds
from mdskf_ros.core.error_model.table import ErrorTable

NOISE = 0.15
_GROWTH = 0.05


def builtin_model(noise: float = NOISE) -> ErrorModel:
    """Ranges good to about `noise` metres, a third of which are too long by anything from that to many times more."""
    units = np.sinh(np.linspace(-3, 6, 61))
    clear = (1 + units**2 / 6) ** -3.5
    blocked = (1 + np.maximum(units, 0) / 10) ** -3 / (1 + np.exp(-2 * units))
    los, nlos = (ErrorTable(np.c_[noise * units, density], _GROWTH) for density in (clear, blocked))
    return ErrorModel(los, nlos, NlosOdds([{"range": [[0, -0.7], [1, -0.7]]}]), lasting_share=0.8)
