"""How a site's ranges err, in line of sight (LOS) and out of it (NLOS)."""

from mdskf_ros.core.error_model.builtin import builtin_model
from mdskf_ros.core.error_model.model import ErrorModel, StandIn
from mdskf_ros.core.error_model.odds import NlosOdds
from mdskf_ros.core.error_model.table import ErrorTable

__all__ = ["ErrorModel", "ErrorTable", "NlosOdds", "StandIn", "builtin_model"]
