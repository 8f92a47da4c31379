"""From an edge list to a graph: column selection, node matching and edge merging."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from sobolab.checks import Array
from sobolab.graphs.graph import Graph
from sobolab.io.cell_parsing import format_names, normalise_name
from sobolab.io.column_types import infer_kind
from sobolab.io.edge_table import (
    SOURCE_PATTERN,
    STANDARD_NAME_PAIRS,
    TARGET_PATTERN,
    WEIGHT_PATTERN,
    read_edge_table,
)
from sobolab.io.labels import CASE_STAGE, EXACT_STAGE, LAST_STAGE, LabelIndex, normalise_labels
from sobolab.io.numbers import parse_numeric_column
from sobolab.io.table import Table

MERGE_METHODS = ("sum", "mean", "max")
_MAX_UNNAMED_COLUMNS = 5
_SAMPLE_SIZE = 1000
_UNIX_TIME_PATTERN = r"[0-9]{9,10}(?:[0-9]{3})?"  # in seconds or milliseconds


@dataclass(frozen=True)
class Network:
    node_names: Array  # as the table spells them
    row_nodes: Array  # the node index of each row of the table, or -1 if its name is blank
    graph: Graph
    columns: dict[str, str | None]  # the names or numbers of the source, target and weight columns
    warnings: list[str]


def read_network(
    path: Path,
    row_names: pd.Series,
    encoding: str = "utf-8-sig",
    columns: Sequence[str] | None = None,
    merge: str | None = None,
) -> Network:
    """Read the edge list at `path`. The nodes are its endpoints together with `row_names`.

    `columns` and `merge` are the values of --edge-columns and --merge-edges.
    """
    if columns is not None and not len(set(columns)) == len(columns) in (2, 3):
        raise ValueError(f"--edge-columns needs two or three distinct columns, got {columns}")
    table_nodes = normalise_labels(pd.Series(row_names.unique()), EXACT_STAGE).drop_duplicates()
    nodes = LabelIndex(table_nodes := table_nodes[table_nodes != ""])
    table = read_edge_table(path, encoding, nodes, list(columns or ()))
    labels = [name or str(index + 1) for index, name in enumerate(table.names)]
    indices = (
        _find_columns(table, columns)
        if columns
        else _infer_columns(table, nodes, labels, path.name)
    )

    names, (sources, targets, row_nodes) = _assign_node_indices(
        *map(table.get_column, indices[:2]), row_names
    )
    if (is_blank := (sources < 0) | (targets < 0)).any():
        raise ValueError(f"{path.name} has a blank endpoint in {table.format_rows(is_blank)}")
    weights = np.ones(len(table))
    if len(indices) == 3:
        weights = parse_numeric_column(
            table, indices[2], remedy="correct that cell, or pass --edge-columns"
        )[1]
    if (is_invalid := ~(weights >= 0)).any():
        raise ValueError(
            f"in {path.name}, the weight is missing or negative in {table.format_rows(is_invalid)}"
        )

    warnings = [f"in {path.name}, {warning}" for warning in table.warnings]
    if unused := [label for index, label in enumerate(labels) if index not in indices]:
        warnings.append(
            f"{path.name} has unused columns, {format_names(unused)}; --edge-columns selects others"
        )
    if (is_loop := sources == targets).any():
        warnings.append(f"in {path.name}, a self-loop has no effect: {table.format_rows(is_loop)}")
    if len(unlisted := np.delete(names, row_nodes[row_nodes >= 0])):
        warnings.append(
            f"{len(unlisted):,} node(s) of {path.name} have no row, such as {unlisted[0]!r}"
        )
    graph = _build_graph(sources, targets, weights, len(names), merge, table, path.name)
    roles = dict(
        zip(("source", "target", "weight"), [*(labels[i] for i in indices), None], strict=False)
    )
    return Network(names, row_nodes, graph, roles, warnings)


def _find_columns(table: Table, columns: Sequence[str]) -> list[int]:
    """Resolve each of `columns` as a name or, failing that, as a position from 1."""
    positions = {str(index + 1): index for index in range(len(table.names))}
    if all(name in positions for name in columns) and not set(columns) <= set(table.names):
        return [positions[name] for name in columns]
    return [table.find_column(name) for name in columns]


def _infer_columns(table: Table, nodes: LabelIndex, labels: list[str], file_name: str) -> list[int]:
    """Return the indices of both endpoints and any weight, unless they are ambiguous."""
    keys = list(map(normalise_name, table.names))
    has_header = any(key and not key.isdigit() for key in keys)
    sources, targets, weights = (
        [index for index, key in enumerate(keys) if re.fullmatch(pattern, key)]
        for pattern in (SOURCE_PATTERN, TARGET_PATTERN, WEIGHT_PATTERN)
    )
    values = {
        index: pd.Series(table.get_column(index).unique()).str.strip()
        for index, key in enumerate(keys)
        if index not in weights and (table.is_named(index) or not any(keys))
    }
    matches = {index: nodes.find(cells) for index, cells in values.items()}
    samples = {index: cells[cells != ""].iloc[:_SAMPLE_SIZE] for index, cells in values.items()}
    kinds = {index: infer_kind(cells) for index, cells in samples.items()}
    is_discrete = {
        index: kinds[index] == "category"
        or (
            kinds[index] == "number"
            and not normalise_labels(cells, LAST_STAGE).str.contains("[.,]").any()
        )
        for index, cells in samples.items()
    }
    # A column of measurements or dates may name a node by coincidence, but not in most of its rows.
    known = [i for i in values if np.mean(matches[i] >= 0) > (0 if is_discrete[i] else 0.5)]
    possible = [i for i in values if i in known or (is_discrete[i] and len(samples[i]) > 1)]
    if len(values) == 2 and known:
        possible = known = list(values)
    if not known or len(possible) < 2:
        raise ValueError(f"{file_name} needs two columns that name nodes of the table")

    ends = [i for i in sources + targets if i in possible]
    has_roles = len(ends) == 2 and ends[0] in sources and ends[1] in targets
    if has_roles and {keys[i] for i in ends} not in STANDARD_NAME_PAIRS:
        # A name such as valid_from is weaker evidence, so the other columns must not be rivals.
        has_roles = len({*known} - {*ends}) < max(len({*known} & {*ends}), 1)
    if not has_roles:
        is_text = all(kinds[i] == "category" for i in known) or file_name.endswith(".sif")
        is_conventional = not has_header and len(keys) <= _MAX_UNNAMED_COLUMNS
        if len(known) == 2 and (len(possible) == 2 or is_text):
            ends = known
        elif is_conventional and known[:2] == [0, 1]:
            known_matches = [matches[i] for i in known]
            ends = [] if _has_rival_pair(known_matches, len(table)) else [0, 1]
        else:
            ends = []
    if not has_header and ends == [0, 1]:
        weights = [2] if kinds.get(2) == "number" and len(samples[2]) else []
        ends = [] if weights and samples[2].str.fullmatch(_UNIX_TIME_PATTERN).all() else ends
    elif not has_header and any(kinds[i] == "number" for i in values if i not in ends):
        ends = []
    if not ends or len(weights) > 1:
        raise ValueError(
            f"several columns of {file_name} could be an edge's ends or weight; its columns are "
            f"{format_names(labels)}. Select them with --edge-columns SOURCE TARGET [WEIGHT]"
        )
    return ends + weights


def _has_rival_pair(matches: list[Array], row_count: int) -> bool:
    """Return whether the first two of several columns that name nodes might not be the ends.

    `matches` has the node index of each distinct value. Integer weights name a few nodes by
    coincidence, so a rival pair must name more, unless the first column could be an identifier.
    """
    counts = [np.count_nonzero(np.union1d(*pair) >= 0) for pair in combinations(matches, 2)]
    return bool(max(counts) > counts[0]) or (len(matches) > 2 and len(matches[0]) == row_count)


def _assign_node_indices(*columns: pd.Series) -> tuple[Array, list[Array]]:
    """Return the node names, and each column's node indices. The table's column is last.

    Letter case is ignored unless it distinguishes two of the table's nodes, and so is the spelling
    of an integer unless it distinguishes two nodes in any one column.
    """
    inverses, spellings = zip(*map(pd.factorize, columns), strict=True)

    def count_names(values: pd.Index, stage: int) -> int:
        return normalise_labels(pd.Series(values), stage).nunique()

    stage = CASE_STAGE
    if count_names(spellings[-1], CASE_STAGE) < count_names(spellings[-1], EXACT_STAGE):
        stage = EXACT_STAGE
    elif all(count_names(values, LAST_STAGE) == count_names(values, stage) for values in spellings):
        stage = LAST_STAGE
    labels = pd.concat(map(pd.Series, spellings), ignore_index=True)
    keys = normalise_labels(labels, stage)
    codes = pd.factorize(keys.mask(keys == ""), sort=True)[0]
    names = normalise_labels(labels[codes >= 0].groupby(codes[codes >= 0]).last(), EXACT_STAGE)
    parts = np.split(codes, np.cumsum([len(values) for values in spellings[:-1]]))
    return np.asarray(names, object), [
        part[inverse] for part, inverse in zip(parts, inverses, strict=True)
    ]


def _build_graph(
    sources: Array,
    targets: Array,
    weights: Array,
    n: int,
    merge: str | None,
    table: Table,
    file_name: str,
) -> Graph:
    """Build an undirected graph. Without `merge`, an edge's repeats must have equal weights."""
    keys = np.minimum(sources, targets) * n + np.maximum(sources, targets)
    groups = pd.Series(np.where(sources == targets, 0, weights)).groupby(keys)
    merged = groups.agg(merge or "max")
    if merge is None and (is_conflicting := groups.min() < merged).any():
        raise ValueError(
            f"{file_name} gives one edge different weights in "
            f"{table.format_rows(keys == is_conflicting.idxmax())}. Edges are undirected: list "
            f"each once, or pass --merge-edges {'|'.join(MERGE_METHODS)}"
        )
    upper = sparse.csr_array((merged.to_numpy(), np.divmod(merged.index.to_numpy(), n)), (n, n))
    return Graph.from_adjacency(upper + upper.T)
