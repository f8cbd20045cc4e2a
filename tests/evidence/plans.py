"""One policy for each way in which the sandbox can come to refuse a file."""

import dataclasses

import pytest

from evidence.caller import Caller
from harness import W, filesystem


@dataclasses.dataclass(frozen=True)
class Plan:
    policy: dict
    traps: str
    vault: str  # cannot be written
    secret: str  # cannot be read

    @property
    def can_write(self):
        return "allowWrite" in self.policy["filesystem"]

    @property
    def options(self):
        return ["--traps", self.traps]

    def caller(self, box, **how):
        return Caller(box, self.policy, self.options, **how)


CARVED = filesystem(W, denyRead=["~/secret"])
PLANS = {
    "hole": Plan(filesystem(W, denyWrite=["vault"], denyRead=["secret"]), "writes",
                 "vault", "secret"),
    "glob": Plan(filesystem(W, denyWrite=["**/vault"], denyRead=["**/secret"]), "none",
                 "deep/vault", "deep/secret"),
    "carved": Plan(CARVED, "writes", "$OUT/vault", "~/secret"),
    "carved-quiet": Plan(filesystem(CARVED, denyWrite=["hole"]), "none", "$OUT/vault", "~/secret"),
    "carved-all": Plan(CARVED, "all", "$OUT/vault", "~/secret"),
    "carved-no-holes": Plan(CARVED, "none", "$OUT/vault", "~/secret"),
    "unsupervised": Plan(filesystem(denyRead=["~/secret"]), "none", "vault", "~/secret"),
}
HIDING_PLANS = {
    "in a write root": Plan(filesystem(W, hideContent=["secret"]), "writes", "", "secret"),
    "carved": Plan(filesystem(W, hideContent=["~/secret"]), "writes", "", "~/secret"),
    "carved-all": Plan(filesystem(W, hideContent=["~/secret"]), "all", "", "~/secret"),
}


def each_plan(quick=("hole",), among=PLANS):
    """Parametrises a test by `plan`; those not named `quick` are left to the CI step."""
    return pytest.mark.parametrize("plan", [
        pytest.param(PLANS[name], id=name, marks=[] if name in quick else [pytest.mark.heavy])
        for name in among])


WRITING_PLANS = [name for name, plan in PLANS.items() if plan.can_write]
