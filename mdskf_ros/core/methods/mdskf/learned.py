"""Link errors from a site's error model, in place of those that are learned online."""

import numpy as np

from mdskf_ros.core.arrays import Floats, Indices
from mdskf_ros.core.error_model import ErrorModel
from mdskf_ros.core.links import Links
from mdskf_ros.core.methods.mdskf.link_errors import LinkErrors
from mdskf_ros.core.methods.mdskf.measurement import Fit
from mdskf_ros.core.methods.mdskf.noise import WhiteNoise
from mdskf_ros.core.methods.mdskf.stacks import Selection
from mdskf_ros.core.roster import Roster


class LearnedErrors(LinkErrors):
    bias_share = 0.1

    def __init__(self, noise: WhiteNoise, model: ErrorModel, roster: Roster) -> None:
        self._model, self._roster = model, roster
        super().__init__(noise)

    def resize(self, kept: Selection, ranges: Floats) -> None:
        super().resize(kept, ranges)
        self._delays = self._model.delays_of(self._roster.ids).take(self._roster.pairs).sum(axis=0)

    def corrected(self, links: Links) -> Floats:
        return self._model.correct(links.distances, self._delays.take(links.rows))

    def newest(self, roster: Roster, rows: Indices) -> Floats:
        return self._model.correct(super().newest(roster, rows), self._delays.take(rows))

    def variances(self, links: Links, fit: Fit, predicted: Floats) -> Floats:
        model = self._model
        prior = model.nlos_prior(self.corrected(links), links.rss, links.first_path)
        shift, variances, _ = model.stand_in(fit.residuals, predicted, fit.distances, prior)
        fit.residuals -= shift
        return np.maximum(
            variances / model.novelty(self.gaps.take(links.rows)), super().variances(links, fit, predicted)
        )
