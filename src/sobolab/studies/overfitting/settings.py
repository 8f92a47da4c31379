"""The study's section of the config."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from sobolab.interpolation.methods import SUPPORTED_SPACES, select_default_method
from sobolab.studies.overfitting.cases import BUILT_IN_LOSSES, Space
from sobolab.studies.shared.settings import (
    Count,
    Dimension,
    Distinct,
    Integer,
    Positive,
    Section,
    Size,
    Sizes,
    parse_function_reference,
)


def _validate_space(parameters: tuple[int, float, int]) -> tuple[int, float, int]:
    space = Space(*parameters)
    if space.norm_exponent < 1.01:
        raise ValueError(f"kp/d must be at least 1.01, but (k, p, d) = {space}")
    if select_default_method(*space) is None:
        raise ValueError(
            f"has no solver at (k, p, d) = {space}: solvers exist for {SUPPORTED_SPACES}"
        )
    return parameters


def _validate_loss_name(name: str) -> str:
    if name not in BUILT_IN_LOSSES:
        if ":" not in name:
            raise ValueError(f'must be one of {", ".join(BUILT_IN_LOSSES)}, or "module:function"')
        parse_function_reference(name)
    return name


def _make_max_size_validator(max_size: int) -> AfterValidator:
    def validate_sizes(sizes: list[int]) -> list[int]:
        if sizes[-1] > max_size:
            raise ValueError(f"must not exceed {max_size:,}, or the study would take hours")
        return sizes

    return AfterValidator(validate_sizes)


type _Sweep[Value] = Annotated[list[Value], Field(min_length=2), Distinct]
_Order = Annotated[Integer, Field(ge=1, le=4)]
_Space = Annotated[
    tuple[_Order, Annotated[Positive, Field(gt=1, le=12)], Dimension],
    AfterValidator(_validate_space),
]
# The settings that apply only if their replicate count is set.
_OPTIONAL_SETTINGS = {
    "sweep_replicates": ("line_exponents", "plane_exponents", "noise_levels"),
    "map_replicates": ("map_ratios", "map_size"),
}


class Settings(Section):
    line_sizes: Annotated[Sizes, _make_max_size_validator(10**6)] = [100, 400, 1600, 6400, 25600]
    plane_sizes: Annotated[Sizes, _make_max_size_validator(10**4)] = [100, 200, 400, 800]
    space_sizes: Annotated[Sizes, _make_max_size_validator(10**5)] = [500, 1000, 2000, 4000]
    disc_sizes: Annotated[Sizes, _make_max_size_validator(10**4)] = [100, 200, 400, 800]
    proof_sizes: Annotated[Sizes, _make_max_size_validator(10**6)] = [128, 512, 2048, 8192]
    edge_sizes: Annotated[Sizes, _make_max_size_validator(10**5)] = [100, 400, 1600, 6400]
    replicates: Count = 20
    certified: Count = 3  # the number of replicates at each size for which gamma is certified
    probes: Annotated[Count, Field(ge=1000)] = 10_000
    proof_replicates: Count = 40
    sweep_size: Annotated[Size, Field(le=10**4)] = 200
    sweep_replicates: Count | None = None
    line_exponents: _Sweep[Annotated[Positive, Field(gt=1, le=100)]] = [1.1, 1.25, 1.4, 2, 3, 4]
    plane_exponents: _Sweep[Annotated[Positive, Field(ge=2.01, le=8)]] = [2.1, 2.25, 2.5, 2.75, 3]
    noise_levels: _Sweep[Annotated[Positive, Field(ge=1e-3, le=1e3)]] = [0.5, 1, 2, 4]
    losses: Annotated[list[Annotated[str, AfterValidator(_validate_loss_name)]], Distinct] = list(
        BUILT_IN_LOSSES
    )
    spaces: Annotated[list[_Space], Field(min_length=1), Distinct] = [
        *((1, 1.25, 1), (2, 1.25, 2)),
        *((1, 4, 3), (2, 2, 3)),
    ]
    noise_sizes: Annotated[Sizes, _make_max_size_validator(4000)] = [60, 180, 540]
    noise_replicates: Annotated[Count, Field(ge=2)] = 3
    map_ratios: Annotated[
        _Sweep[Annotated[Positive, Field(ge=1.01, le=3)]], AfterValidator(sorted)
    ] = [1.05, 1.25, 1.45, 1.8]
    map_size: Annotated[Size, Field(le=4000)] = 60
    map_replicates: Annotated[Count, Field(ge=2)] | None = None

    @property
    def map_spaces(self) -> list[Space]:
        """The solvable spaces with a (k, d) from `spaces` and a kp/d from `map_ratios`."""
        families = dict.fromkeys((k, d) for k, _, d in self.spaces)
        candidates = (
            Space(k, round(ratio * d / k, 4), d) for k, d in families for ratio in self.map_ratios
        )
        return [space for space in candidates if space.p > 1 and select_default_method(*space)]

    @model_validator(mode="after")
    def _validate_optional_settings(self) -> Self:
        for count_name, names in _OPTIONAL_SETTINGS.items():
            for name in names if getattr(self, count_name) is None else ():
                if getattr(self, name) != Settings.model_fields[name].default:
                    raise ValueError(
                        f"{name} has no effect while {count_name} is null: set {count_name} to a "
                        f"number of replicates, or remove {name}"
                    )
        return self

    @model_validator(mode="after")
    def _validate_map_spaces(self) -> Self:
        if self.map_replicates and not self.map_spaces:
            raise ValueError(
                f"no solver supports the k and d of any of spaces={self.spaces} "
                f"with kp/d in map_ratios={self.map_ratios}"
            )
        return self
