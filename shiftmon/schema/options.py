"""The options. The library's arguments, the commands' flags and a monitor's keys all derive from these."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from shiftmon.errors import ConfigError
from shiftmon.schema.names import find_column, find_columns, fold
from shiftmon.schema.settings import Name, Names, Section, Zone, as_list, checked

Task = Literal["binary", "multiclass", "continuous"]
Method = Literal["residual", "difference"]

_Count = Annotated[int, Field(ge=0, lt=2**31)]
_Counts = Annotated[
    tuple[_Count, ...], BeforeValidator(as_list), AfterValidator(lambda ks: tuple(sorted(set(ks) - {0})))
]

ONE_COLUMN = ("label", "time", "id", "group")
MANY_COLUMNS = ("score", "features", "exclude", "categorical")


class Spelling(Section):
    """How a table writes its values."""

    timezone: Zone = Field(default="UTC", description="The zone of times that have no offset.")
    time_format: str | None = Field(
        default=None, description="Such as %d/%m/%Y or epoch_ms, where it is ambiguous."
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="',' where 1,250 is one and a quarter."
    )
    thousands: Literal[",", ".", " ", "'"] | None = Field(
        default=None, description="',' where 1,250 is 1250."
    )
    missing: Names = Field(default=(), description="Codes for a missing value, such as -200.")

    @model_validator(mode="after")
    def _marks_differ(self) -> Self:
        if self.thousands == (self.decimal or "."):
            raise ValueError("thousands and decimal are the same mark; set decimal to the other one")
        return self


class Options(Spelling):
    """What a comparison takes. One name may stand for a list of one."""

    label: Name | None = Field(default=None, description="What the model predicts. Concept shift needs it.")
    score: Names = Field(default=(), description="The model's output: one column, or one for each class.")
    time: Name | None = Field(default=None, description="When each row happened.")
    id: Name | None = Field(default=None, description="Identifies a row.")
    group: Name | None = Field(
        default=None, description="Ties rows that depend on each other, such as a customer's."
    )
    features: Names = Field(
        default=(), description="The features; by default, all columns without another role."
    )
    exclude: Names = Field(default=(), description="Columns to leave out.")
    categorical: Names = Field(default=(), description="Columns whose numbers are codes.")
    task: Task | None = Field(default=None, description="The kind of label; by default its values tell.")
    positive: Name | None = Field(default=None, description="A binary label's positive class.")
    threshold: float | None = Field(
        default=None, description="The score from which a row is predicted positive."
    )
    alpha: float = Field(default=0.01, gt=0, lt=1, description="The significance level.")
    min_covariate: float = Field(
        default=0.05, ge=0, description="The least covariate shift that counts, in nats."
    )
    min_concept: float | None = Field(
        default=None, ge=0, description="The least concept shift that counts, in nats."
    )
    top_k: _Counts = Field(default=(), description="Also measure on the k features that matter most.")
    method: Method = Field(default="residual", description="difference is the thesis's estimator.")
    splits: _Count = Field(default=10, ge=1, description="Random splits that the difference method averages.")
    seed: _Count = Field(default=0, description="The same input and seed give the same result.")

    @staticmethod
    def of(**given: Any) -> "Options":
        """From keyword arguments, where None stands for the default. Raises ConfigError."""
        return checked(Options, {name: value for name, value in given.items() if value is not None})

    @staticmethod
    def among(arguments: Mapping[str, Any]) -> "Options":
        """From a function's arguments by name, passing over those that are no options."""
        return Options.of(**{name: arguments.get(name) for name in Options.model_fields})

    def keywords(self) -> dict[str, Any]:
        """Those that are not defaults, for rows that a reader has already put into plain spelling."""
        names = set(Options.model_fields) - set(Spelling.model_fields) | {"timezone"}
        return self.model_dump(include=names, exclude_defaults=True)

    @property
    def role_columns(self) -> list[str]:
        return [name for name in (self.label, *self.score, self.time, self.id, self.group) if name]

    @property
    def code_columns(self) -> list[str]:
        """Their text stands as it is written: NA is a region there, and 1,2 is no number."""
        return [name for name in (self.id, self.group, *self.categorical) if name]

    @property
    def binary(self) -> bool:
        """Whether they say that the label has two classes."""
        return self.task == "binary" or (self.task is None and self.positive is not None)

    def resolved(self, columns: Collection[str]) -> Self:
        """With every column under the name that the data gives it."""
        found: dict[str, Any] = {
            role: find_column(name, columns, role) for role in ONE_COLUMN if (name := getattr(self, role))
        }
        for role in MANY_COLUMNS:
            names = (column for name in getattr(self, role) for column in find_columns(name, columns, role))
            found[role] = tuple(dict.fromkeys(names))
        options = self.model_copy(update=found)
        for name in (options.label, *options.score):
            if name is not None and options.role_columns.count(name) > 1:
                raise ConfigError(
                    f"Column {name!r} is named for two roles. The label and the score need their own."
                )
        if options.label in options.features:
            raise ConfigError(f"The label {options.label!r} is also listed in `features`. Remove it there.")
        return options

    def candidates(self, columns: Collection[str]) -> list[str]:
        """The columns that may be features, in an order that does not depend on the data's."""
        names = set(self.features) or set(columns) - set(self.role_columns)
        return sorted(names - set(self.exclude), key=lambda name: (fold(name), name))

    @model_validator(mode="after")
    def _label_is_named(self) -> Self:
        for name in ("task", "positive"):
            if getattr(self, name) is not None and self.label is None:
                raise ValueError(f"`{name}` describes the label, so set `label` too")
        return self
