"""The signature of a step's function, read from its source where possible.

Importing the module takes about a second, which Snakemake would spend on every dry run.
"""

import inspect
from annotationlib import Format
from functools import cache

from sobolab.source import modules
from sobolab.source.fingerprint import read_module_summary
from sobolab.source.references import import_function
from sobolab.source.syntax import Signature


@cache
def read_signature(address: str) -> Signature:
    """Return the signature of "module:function". Raise ValueError if it does not exist."""
    module, _, name = address.partition(":")
    if not all(part.isidentifier() for part in [*module.split("."), name]):
        raise ValueError(f'a function must be given as "module:function", got {address!r}')
    if modules.find_module_spec(module) is None:
        raise ValueError(f"cannot import {address}: there is no module {module}")
    definitions = read_module_summary(module).signatures
    if name in definitions:
        return Signature(*definitions[name])
    try:
        function = import_function(address)
    except AttributeError:
        public_names = ", ".join(key for key in definitions if not key.startswith("_")) or "none"
        raise ValueError(f"{module} has no function {name!r}; it defines: {public_names}") from None
    parameters = inspect.signature(function, annotation_format=Format.STRING).parameters.values()
    keyword_parameters = [
        parameter
        for parameter in parameters
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    ]
    return Signature(
        parameters=[parameter.name for parameter in keyword_parameters],
        required=[
            parameter.name
            for parameter in keyword_parameters
            if parameter.default is parameter.empty
        ],
        accepts_any_keyword=any(
            parameter.kind is parameter.VAR_KEYWORD for parameter in parameters
        ),
        return_type="",
    )
