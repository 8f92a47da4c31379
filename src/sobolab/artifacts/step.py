"""Run one step: verify its inputs, compute its outputs, and record their provenance."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from sobolab.artifacts.atomic import atomic_path
from sobolab.artifacts.call import Call, fingerprint_call
from sobolab.artifacts.compute import compute_outputs
from sobolab.artifacts.file_access import FileAccessMonitor
from sobolab.artifacts.provenance import (
    Artifact,
    Dependency,
    InputPaths,
    Output,
    expand_directories,
    has_provenance,
    hash_file,
    read_provenance,
    verify_file,
    write_provenance,
)
from sobolab.source.fingerprint import require_tracked_imports
from sobolab.source.references import is_user_function
from sobolab.source.user_modules import enable_user_imports


def run_step(
    rule: str,
    call: Call,
    inputs: InputPaths,
    dependency_paths: list[Path],
    outputs: list[Path],
    requires_source: bool = False,
    monitor_reads: bool = False,
) -> Artifact:
    """Run `call` and write `outputs` with their provenance.

    `inputs` are passed to the function, and `dependency_paths` are all the files that it may read.
    With `requires_source`, at least one of those must have provenance. With `monitor_reads`, user
    code that reads any other file fails.
    """
    has_user_code = any(map(is_user_function, call.addresses))
    if has_user_code:
        enable_user_imports()
    code, libraries = fingerprint_call(call)
    if code != call.code:
        raise ValueError(f"the code of {call.function} changed during the run: run it again")
    sources, dependencies = _verify_inputs(dependency_paths)
    if requires_source and not sources:
        raise ValueError(
            f"no input of the rule has provenance: {', '.join(map(str, dependencies)) or 'none'}. "
            "If sobolab wrote them, run `sobolab repair`. Otherwise add METADATA_MARKER to its "
            "inputs, so that it reruns if .snakemake/ is lost. An exhibit's table must be "
            "written by a step"
        )
    monitor = FileAccessMonitor() if monitor_reads and has_user_code else None

    with ExitStack() as stack:
        destinations = {path: stack.enter_context(atomic_path(path)) for path in outputs}
        try:
            result = compute_outputs(call, inputs, sources, destinations)
        except Exception as error:
            for path in dependencies.keys() - sources.keys():
                if path.suffix in (".npz", ".csv") and "results" in path.parts:
                    error.add_note(
                        f"{path} has no provenance, so it was passed as a path; if sobolab wrote "
                        "it, run `sobolab repair`"
                    )
            raise
        for address in call.addresses:
            require_tracked_imports(address.replace(":", "."))
        if monitor:
            monitor.require_declared(dependencies)
        artifact = Artifact(
            rule=rule,
            call=replace(call, libraries=libraries),  # those of the job, which may run in conda
            inputs=inputs,
            dependencies=dependencies,
            format=result.format,
            cells=result.cells,
            outputs={
                name: Output(path, hash_file(destinations[path]))
                for name, path in result.paths.items()
            },
        )
        # Write provenance before the outputs are renamed, so that a report file without a matching
        # record can only be a user's file.
        write_provenance(artifact)
    return artifact


def _verify_inputs(paths: list[Path]) -> tuple[dict[Path, Artifact], dict[Path, Dependency]]:
    sources, dependencies = {}, {}
    for path in expand_directories(paths):
        if has_provenance(path):
            sources[path] = source = read_provenance(path)
            verify_file(path, source.hashes[path])
            dependencies[path] = Dependency(source.hashes[path], source.key)
        else:
            dependencies[path] = Dependency(hash_file(path), None)
    return sources, dependencies
