"""Pydantic types for declaring a study's section of the config."""

from collections.abc import Callable
from operator import attrgetter
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
)

from sobolab.graphs.kernels import KERNELS
from sobolab.source.references import FunctionReference, import_function


class Section(BaseModel):
    """Base class for a study's section of the config.

    Declare each setting as a pydantic field. Instances are immutable. Numeric strings are converted
    to numbers; unknown keys, infinities and NaN raise a validation error.

    Examples
    --------
    >>> class Settings(Section):
    ...     replicates: Count = 10
    ...     sigma: Positive = 1.0
    >>> Settings(sigma="1e-2")
    Settings(replicates=10, sigma=0.01)
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True
    )


def _parse_number(value: Any) -> Any:
    """Reject booleans, and convert strings in exponent notation, such as "1e4", to floats."""
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return float(value) if isinstance(value, str) and "e" in value.lower()[1:] else value


def _validate_distinct(values: list[Any]) -> list[Any]:
    if len(set(values)) < len(values):
        raise ValueError("must not repeat a value")
    return values


def _validate_kernel_name(name: str) -> str:
    if name not in KERNELS:
        raise ValueError(f"must be one of {', '.join(KERNELS)}")
    return name


def parse_function_reference(address: Any) -> FunctionReference:
    """Validate a "module:function" address, and return a reference to pass to a step."""
    module, _, name = str(address).partition(":")
    if not all(part.isidentifier() for part in [*module.split("."), name]):
        raise ValueError('must name a function as "module:function", such as "lab:wave"')
    try:
        function = import_function(address)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"cannot be imported: {error}") from None
    if not callable(function):
        raise ValueError(f"is a {type(function).__name__}, not a function")
    return FunctionReference(address)


Distinct = AfterValidator(_validate_distinct)
Integer = Annotated[int, BeforeValidator(_parse_number)]
Count = Annotated[Integer, Field(ge=1, le=100_000)]
Positive = Annotated[float, BeforeValidator(_parse_number), Field(gt=0)]
Size = Annotated[Integer, Field(ge=20, le=10**7)]
Sizes = Annotated[list[Size], Field(min_length=2), Distinct, AfterValidator(sorted)]
Dimension = Annotated[Integer, Field(ge=1, le=5)]
Dimensions = Annotated[list[Dimension], Field(min_length=1), Distinct, AfterValidator(sorted)]
KernelName = Annotated[str, AfterValidator(_validate_kernel_name)]
Function = Annotated[
    Callable[..., Any],
    PlainValidator(parse_function_reference),
    PlainSerializer(attrgetter("address")),
]
