"""How nearly policies chose what a demonstrator did, beside trivial baselines."""

from __future__ import annotations

from pydantic import BaseModel, Field, model_validator

from understudy.policies.card import ContinuousValidation

BASELINES = {
    "mean": "Always the mean command",
    "commonest": "Always the commonest action",
    "forward": "Always forward",
    "last_command": "Copying the last label, which cannot drive",
}


class Figures(BaseModel):
    """The agreement on named actions, or R² and the mean error by axis."""

    agreement: float | None = Field(default=None, ge=0, le=1)
    r2: dict[str, float | None] = Field(default_factory=dict)
    mean_error: dict[str, float] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _some(self) -> Figures:
        if self.agreement is None and not self.r2:
            raise ValueError("it has neither `agreement` nor `r2`")
        return self

    @property
    def cells(self) -> dict[str, str]:
        """The figures in words, by the heading of their column."""
        if self.agreement is not None:
            return {"Agreement": f"{self.agreement:.1%}"}
        r2 = {axis: "–" if x is None else f"{round(x, 2) + 0:.2f}" for axis, x in self.r2.items()}
        return {
            **{f"{axis} R²": text for axis, text in r2.items()},
            **{f"{axis} error": f"{error:.3f}" for axis, error in self.mean_error.items()},
        }


class Scored(Figures):
    """What is needed of one result of `understudy evaluate --on`."""

    policy: str
    task: str
    episodes: int = Field(ge=1, lt=2**53)
    steps: int = Field(ge=1, lt=2**53)
    simulated: bool
    trained_on: list[str] = Field(default_factory=list)
    baselines: dict[str, Figures]

    @property
    def rows(self) -> list[tuple[str, Figures]]:
        """The policy's figures, and then each baseline's."""
        baselines = [(BASELINES.get(name, name), each) for name, each in self.baselines.items()]
        return [(self.policy, self), *baselines]


def validation_rows(name: str, held: ContinuousValidation) -> list[tuple[str, Figures]]:
    """Return a model's figures on its held-out steps, and then the baseline's."""
    return [
        (name, Figures(r2=held.r2, mean_error=held.mean_error)),
        (BASELINES["mean"], Figures(r2=held.baseline_r2, mean_error=held.baseline_mean_error)),
    ]
