"""Whether a window's concept shift, and the model's loss, are unusual for this baseline."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from shiftmon.explain.unusual import Unusual, entries, smallest
from shiftmon.figures import ConceptDetail, Estimate, Evidence, Loss
from shiftmon.periods.losses import SUREST
from shiftmon.periods.residuals import CELLS
from shiftmon.periods.rows import SCORED
from shiftmon.periods.spread import Deviation
from shiftmon.periods.yardstick import Deviations
from shiftmon.schema.arrays import Array
from shiftmon.schema.limits import FEWEST_ROWS
from shiftmon.shift import Decomposition, Thresholds
from shiftmon.shift.concept import matters_from
from shiftmon.shift.findings import added

SIGN_SHARES = {"level": 0.2, "slope": 0.03, "size": 0.02, "roughness": 0.36, "largest_region": 0.39}
"""Of the false alarms, for each statistic."""
SIGNS = {
    "level": "The label's level has moved on all rows",
    "slope": "The label follows its prediction in another way",
    "size": "The labels lie further from their prediction",
    "roughness": "Rows that follow each other miss their prediction in unrelated ways, as mixed-up labels do",
    "largest_region": "The label has moved in a part of the rows, by {feature!r}",
}
LOSS_MATTERS = 0.1
"""The log of the ratio from which a loss matters."""
LOSS_SHARE = 0.1
"""The loss's share of the false alarms over that of concept shift, so that renaming a page adds none."""
SUGGESTS = 0.05
HURTS = 1.0
"""Spreads by which the residuals or the loss must be above their due."""
AGREES = 1.0
"""Spreads by which a statistic against m must lie on the side of that against the score."""
ROWS_MOVED = 0.1
"""The p-value of covariate shift from which m must be as surprised as the score."""
OVERWHELMING = 1e-4
"""The p-value from which a shift counts though it does not hurt."""
NATS_FAKED, LOSS_FAKED = 0.04, 0.4
"""What a prediction's own error can fake, for each nat (and each √nat) of unusual covariate shift."""
POOLED_FEATURES = 8
POOLED_CELLS = [1, 4, 7]


class Sign(NamedTuple):
    """The statistic on which a window is most unusual."""

    p_value: float
    nats: float = 0.0
    low: float = 0.0
    high: float = 0.0
    message: str | None = None


@dataclass(frozen=True)
class ConceptJudge:
    unusual: Unusual
    found: Decomposition
    """With its covariate shift judged already."""

    def decomposition(self) -> Decomposition:
        found, unusual = self.found, self.unusual
        usual, options = unusual.yardstick.usual_concept, unusual.encoder.options
        if (
            options.method == "residual"
            and found.concept.status == "too_few_rows"
            and "level" in unusual.labels
        ):
            pooled = ConceptDetail(1.0, self._smallest_detectable, self._matters, evidence=self._evidence())
            return replace(found, concept=replace(found.concept, usual=usual), concept_detail=pooled)
        if options.method != "residual" or not self._by_periods:
            return replace(found, concept=_with_usual(found.concept, 0.0))
        sign, detail = self._with_the_loss(self._sign(unusual.labels)), found.concept_detail
        concept = self._judged(found.concept, sign, usual)
        if detail is None:
            detail = ConceptDetail(1.0, self._smallest_detectable, self._matters)
        least = detail.least
        if unusual.provisional:
            least = self._judged(
                least or Estimate("no_overlap"), self._with_the_loss(self._sign(unusual.proven_labels)), usual
            )
        differ = usual > 0 or detail.evidence is None
        detail = replace(
            detail,
            least=least,
            evidence=self._evidence() if differ else detail.evidence,
            sign=sign.message if usual and sign.p_value <= max(unusual.alpha, SUGGESTS) else None,
            smallest_detectable=max(detail.smallest_detectable, self._smallest_detectable * differ),
        )
        total = found.total
        if found.covariate.status == "ok":
            value, low, high = added(found.covariate, concept)
            p_value = min(
                2 * min(p for p in (found.covariate.p_value, concept.p_value) if p is not None), 1.0
            )
            bound = found.covariate.lower_bound or concept.lower_bound
            total = Estimate("ok", value, max(low, 0.0), high, p_value, False, bound)
        return replace(found, concept=concept, concept_detail=detail, total=total)

    @cached_property
    def loss(self) -> Loss | None:
        unusual = self.unusual
        if "loss" not in unusual.labels:
            return None
        ratio, plain = (unusual.labels[name] for name in ("loss", "plain_loss"))
        if np.isnan(ratio.effect + plain.effect).any():
            return None
        proven = [unusual.proven_labels[name] for name in ("loss", "plain_loss")]
        p_values = [float(each.p_above[0]) for each in proven]
        matters = LOSS_MATTERS + LOSS_FAKED * np.sqrt(self._unusual_covariate) * (not unusual.score_changed)
        # Scores that have changed are no guide to their own due. Where periods differ, the due is itself
        # uncertain, so the plain loss must be unusual as well.
        used = int(unusual.score_changed and p_values[1] < p_values[0])
        both = unusual.yardstick.usual_concept > 0 and not unusual.score_changed
        p_value = max(p_values) if both else min(p_values[used] * (1 + unusual.score_changed), 1.0)
        seen = (ratio, plain)[used]
        # A score of nearly 0 or 1 is due nearly no loss, and a ratio to that would run into thousands.
        shown = plain if unusual.score_changed and plain.effect[0] >= matters else seen
        reach = 1.96 * float(np.sqrt(shown.own_variance + shown.shared_variance)[0])
        value, low, high = np.exp((shown.effect[0] + np.array([0, -reach, reach])).clip(-20, 20))
        return Loss(
            ratio=value,
            low=low,
            high=high,
            p_value=p_value,
            detected=bool(self._measured and p_value <= unusual.alpha and proven[used].effect[0] >= matters),
            matters_from=float(np.exp(matters)),
            score_changed=unusual.score_changed,
            evidence=_as_evidence([seen, plain if both else seen], [np.ones(2)], 2),
        )

    @property
    def _measured(self) -> bool:
        return self.unusual.rows.sample.labelled.sum() >= FEWEST_ROWS and "level" in self.unusual.labels

    @property
    def _by_periods(self) -> bool:
        """Where the periods' labels do not differ, the whole window's test is sharper, and safer."""
        status, yardstick = self.found.concept.status, self.unusual.yardstick
        # Rows outside the baseline can be judged where its own periods lie as far outside each other.
        familiar = yardstick.dependent and not self.found.covariate.detected
        raised = self.loss is not None and self.loss.detected and self.unusual.rows.score is not None
        judged = {"no_overlap": familiar, "ok": raised or yardstick.usual_concept > 0}
        return self._measured and judged.get(status, False)

    @cached_property
    def _matters(self) -> float:
        fit = self.unusual.rows.baseline.label_fit
        assert fit is not None
        return matters_from(Thresholds(concept=self.unusual.encoder.options.min_concept), fit.model.entropy)

    @property
    def _unusual_covariate(self) -> float:
        shift = self.found.covariate
        return min(max((shift.value or 0.0) - (shift.usual or 0.0), 0.0), 5.0) if shift.detected else 0.0

    @cached_property
    def _prefix(self) -> str:
        """The score is the steadier prediction, while it is what it was."""
        found = self.unusual.inputs.get("disagreement")
        in_doubt = self.unusual.score_changed or (
            found is not None and found.p_above[0] <= self.unusual.alpha
        )
        return SCORED if SCORED + "level" in self.unusual.labels and not in_doubt else ""

    @property
    def _smallest_detectable(self) -> float:
        level = self.unusual.labels[self._prefix + "level"]
        bar = 0.8416 - stdtrit(level.freedom[0], self.unusual.alpha * SIGN_SHARES["level"] / 2)
        variance = np.nanmean(level.own_variance + level.shared_variance)
        return float(np.nan_to_num(bar**2 * variance * np.nanmean(level.information) / 2, nan=1.0))

    def _judged(self, shift: Estimate, sign: Sign, usual: float) -> Estimate:
        """The whole window's test counts for shapes that the periods do not try: beyond the usual size and
        the window's own level, whose tails it takes to be normal."""
        most = max(shift.high or -np.log(SUREST), 10 * self._matters)
        if shift.status != "ok":
            shift = Estimate("ok", 0.0, 0.0, max(min(sign.high, most), usual), 1.0)
        assert shift.value is not None and shift.low is not None and shift.high is not None
        of_m = self.unusual.labels["level"]
        level = float(np.nansum(of_m.information * of_m.effect**2)) / 2
        own = (shift.p_value or 0.0) if shift.low > usual + level or not usual else 1.0
        if sign.p_value < own and sign.p_value <= max(self.unusual.alpha, SUGGESTS):
            # A sign's size is a quadratic approximation, which overshoots a large shift.
            value = max(shift.value, min(sign.nats, most))
            shift = replace(
                shift,
                value=value,
                low=min(max(shift.low, sign.low), value),
                high=max(shift.high, min(sign.high, 2 * most)),
            )
        p_value = min(own, sign.p_value)
        detected = p_value <= self.unusual.alpha and (shift.value or 0.0) >= self._matters
        return replace(shift, p_value=p_value, detected=detected, usual=usual)

    def _with_the_loss(self, sign: Sign) -> Sign:
        """A high loss of an unchanged score confirms what the labels suggest."""
        loss = self.loss
        if loss is None or not loss.detected or loss.score_changed or sign.p_value > SUGGESTS:
            return sign
        return sign._replace(p_value=min(sign.p_value, loss.p_value / LOSS_SHARE))

    def _sign(self, labels: Deviations) -> Sign:
        prefix = self._prefix
        harms = [prefix + "size", prefix + "roughness"] + ["loss"] * (
            "loss" in labels and not self.unusual.score_changed
        )
        hurts = max(labels[name].z[0] for name in harms) >= HURTS
        signs = [self._sign_of(name, labels) for name in SIGN_SHARES if prefix + name in labels]
        least = self._matters + NATS_FAKED * self._unusual_covariate
        counted = [s for s in signs if s.nats >= least and (hurts or s.p_value <= OVERWHELMING)]
        if not counted:
            return Sign(1.0, high=max(sign.high for sign in signs))
        p_value = min(sign.p_value for sign in counted)
        # A large shift shows in several, and the largest describes it best.
        largest = max(
            (s for s in counted if s.p_value <= max(p_value, self.unusual.alpha)), key=lambda s: s.nats
        )
        return largest._replace(p_value=p_value)

    def _sign_of(self, name: str, labels: Deviations) -> Sign:
        deviation, feature = labels[self._prefix + name], None
        signed = name in ("level", "slope")
        if signed:  # A sum of few rare labels is skewed, as Student's t is with about as many degrees.
            events = deviation.information * self.unusual.rows.sample.labelled.sum()
            deviation = deviation._replace(freedom=np.fmin(deviation.freedom, 2 + 2 * events))
        p_value = smallest(deviation.p_either if signed else deviation.p_above) / SIGN_SHARES[name]
        # What only the score is surprised by is the score's own bias on these rows. That moves with the rows.
        if self._prefix and name in labels:
            of_m = labels[name].z * (np.sign(deviation.z) if signed else 1)
            place = np.abs(deviation.z).argmax()
            p_value = p_value if of_m[place] >= AGREES else 1.0
            if (self.found.covariate.p_value or 0.0) <= ROWS_MOVED:
                p_value = max(
                    p_value, float(stdtr(deviation.freedom[place], -of_m[place])) / SIGN_SHARES[name]
                )
        if name == "largest_region":
            deviation = labels[self._prefix + "regions"]
        best = int(np.abs(deviation.z).argmax())
        if name == "largest_region":
            regions = self.unusual.rows.models.region_features
            feature = self.unusual.name_of(regions[best // (CELLS + 1) % len(regions)])
        effect, own, shared, _, information = np.nan_to_num(np.array(deviation)[:, best])
        sizes = np.maximum(abs(effect) + np.array([0, -1.96, 1.96]) * np.sqrt(own + shared), 0)
        nats, low, high = (information * sizes**2 / 2).tolist()
        return Sign(min(p_value, 1.0), nats, low, high, SIGNS[name].format(feature=feature))

    def _evidence(self) -> Evidence:
        """Against m: the statistics that every baseline has, then three regions of each main feature."""
        labels = self.unusual.labels
        general = [labels[name] for name in SIGN_SHARES if name != "largest_region"]
        # It adds up a shift in any region, and has no size of its own.
        largest = labels["largest_region"]
        general.append(largest._replace(information=np.full(1, 1e-12)))
        if not self._measured:  # The logarithm of a few rows' mean reads low.
            general[2:] = [part._replace(information=np.zeros(1)) for part in general[2:]]
        features = len(self.unusual.rows.models.region_features)
        places = np.arange(min(features, POOLED_FEATURES))[:, None] * (CELLS + 1) + POOLED_CELLS
        parts = [*general, entries(labels["regions"], places.ravel())]
        return _as_evidence(
            parts, [part.information for part in parts], sum(len(part.effect) for part in general)
        )


def _with_usual(shift: Estimate, usual: float) -> Estimate:
    return replace(shift, usual=usual) if shift.status == "ok" else shift


def _as_evidence(parts: list[Deviation], information: list[Array], general: int) -> Evidence:
    effect, own, shared, freedom, _ = np.hstack(parts)
    known = np.isfinite(effect + own + shared)
    columns = [
        tuple(np.where(known, part, 0).tolist()) for part in (effect, own, shared, np.hstack(information))
    ]
    return Evidence(
        columns[0], columns[1], columns[2], columns[3], float(freedom[known].min(initial=1e6)), general
    )
