"""Edge lists as other programs write them: each gives the expected graph, or a refusal."""

import gzip

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import io, sparse

from sobolab.io.edges import read_network

# A wheel: a ring of 30 nodes, and a hub. The weights are node numbers too, as counts often are.
EDGES = [(i, i % 30 + 1, 1 + i % 4) for i in range(30, 0, -1)] + [(0, i, 2) for i in range(1, 31)]
NODES = range(31)
WEIGHTED = {frozenset(map(str, edge[:2])): edge[2] for edge in EDGES}
UNWEIGHTED = dict.fromkeys(WEIGHTED, 1)
FRAME = pd.DataFrame(EDGES, columns=["source", "target", "weight"])


def format_edges(row_format, header="", edges=EDGES):
    """Format each edge, with the fields u, v, w and the row's index i and number k."""
    return header + "".join(
        row_format.format(u=u, v=v, w=w, i=i, k=i + 1) + "\n" for i, (u, v, w) in enumerate(edges)
    )


def list_edges(network):
    upper, names = sparse.triu(network.graph.adjacency(), format="coo"), network.node_names
    pairs = map(frozenset, zip(names[upper.row], names[upper.col], strict=True))
    return dict(zip(pairs, upper.data, strict=True))


@pytest.fixture
def read(tmp_path):
    def read_content(content, name="edges.txt", nodes=NODES, **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_network(tmp_path / name, pd.Series(map(str, nodes)), **options)

    return read_content


CLEAN = format_edges("{u},{v},{w}", "source,target,weight\n")
WEIGHTED_LAYOUTS = {
    "clean": CLEAN,
    "no header": format_edges("{u} {v} {w}"),
    "identifier first": format_edges("{i},{u},{v},{w}", "link_id,from_node,to_node,weight\n"),
    "Gephi": format_edges("{u},{v},{k},{w},", "Source,Target,Id,Weight,Label\n"),
    "remarks in the first rows": format_edges("{u},{v},{w},ford", "a,b,weight,note\n", EDGES[:20])
    + format_edges("{u},{v},{w},", edges=EDGES[20:]),
    "remarks with no name": format_edges("{u},{v},{w},ford", "a,b,weight\n", EDGES[:20])
    + format_edges("{u},{v},{w}", edges=EDGES[20:]),
    "one remark": format_edges("{u},{v},{w},", "a,b,weight,note\n").removesuffix("\n") + "ford",
    "KONECT": format_edges("{u} {v} {w}", "% sym positive\n% 60 31 31\n"),
    "KONECT without counts": format_edges("{u} {v} {w}", "% sym positive\n"),
    "networkx": format_edges("{u} {v} {{'weight': {w}}}"),
    "networkx with other attributes": format_edges("{u} {v} {{'a': 'x y', 'weight': {w}.0}}"),
    "numpy.savetxt": format_edges("{u:.18e} {v:.18e} {w:.18e}"),
    "self-loops": CLEAN + "3,3,1\n7,7,5\n",
    "both directions": CLEAN + format_edges("{v},{u},{w}"),
    "commented header": format_edges("{w}\t{u}\t{v}", "#weight\tnode1\tnode2\n"),
    "semicolons and decimal commas": format_edges("{u};{v};{w},0", "VON;NACH;WEIGHT\n"),
    "title and CRLF": "Roads, 2020\r\n\r\n" + CLEAN.upper().replace("\n", "\r\n"),
    "blank rows": CLEAN.replace(",2\n", ",2\n,,\n\n"),
    "row numbers": FRAME.to_csv(),
    "quoted": FRAME.to_csv(index=False, quoting=1),
}
UNWEIGHTED_LAYOUTS = {
    "identifier first": format_edges("{i},{u},{v}", "link_id,from_node_id,to_node_id\n"),
    "R's write.table": format_edges('"{k}" {u} {v}', '"from" "to"\n'),
    "R's write.table, other names": format_edges('"{k}" {u} {v}', '"V1" "V2"\n'),
    "networkx": format_edges("{u} {v} {{}}"),
    "semicolon in a cell": format_edges("{u},{v},walk;bike", "a,b,uses\n"),
    "commented header": format_edges("{u}\t{v}", "#node1\tnode2\n"),
    "SNAP": format_edges("{u}\t{v}", "# Nodes: 31 Edges: 60\n# FromNodeId\tToNodeId\n"),
    "dates": format_edges("{u} {v} 2021-0{w}-15"),
    "interaction type": format_edges("{u} pp {v}"),
}


@pytest.mark.parametrize("layout", WEIGHTED_LAYOUTS)
def test_weighted_layout_gives_expected_graph(layout, read):
    assert list_edges(read(WEIGHTED_LAYOUTS[layout])) == WEIGHTED


@pytest.mark.parametrize("layout", UNWEIGHTED_LAYOUTS)
def test_unweighted_layout_gives_expected_graph(layout, read):
    assert list_edges(read(UNWEIGHTED_LAYOUTS[layout])) == UNWEIGHTED


def test_every_table_format_holds_edges(read, tmp_path):
    FRAME.to_parquet(tmp_path / "e.parquet")
    with pd.ExcelWriter(tmp_path / "e.xlsx") as writer:
        pd.DataFrame({"about": ["roads"]}).to_excel(writer, sheet_name="notes", index=False)
        FRAME.to_excel(writer, sheet_name="roads", index=False, startrow=2)
    for content, name in (
        (None, "e.parquet"),
        (None, "e.xlsx"),
        (gzip.compress(CLEAN.encode()), "e.csv.gz"),
    ):
        assert list_edges(read(content, name)) == WEIGHTED


@pytest.mark.parametrize(
    ("content", "nodes", "expected"),
    [
        ("source,target\n1,2,5\n1,3,4\n3,4,1\n", "1234", "1-2 1-3 3-4"),
        ("source,target\nnode1,node2\nnode2,node3\n", ["node2"], "node1-node2 node2-node3"),
        ("node1,node2\nnode2,node3\n", ["node2"], "node1-node2 node2-node3"),
        ("u9,m9\nu1,m1\nu2,m1\n", ["u1", "u2"], "u9-m9 u1-m1 u2-m1"),
        ("from,to\nx,y\na,b\nb,c\n", "abc", "x-y a-b b-c"),
        ("person,friend,type\na,b,friend\nb,c,family\n", "abc", "a-b b-c"),
        ("origin,to,source\na,b,survey\nb,c,census\n", "abc", "a-b b-c"),
        ("id,neighbour,weight\n1,2,5\n1,3,6\n", "123", "1-2 1-3"),
        ("0 1 {}\n1 2 {}\n", "012", "0-1 1-2"),
        ("# FromNodeId\tToNodeId\n0\t1\n1\t2\n", "012", "0-1 1-2"),
    ],
    ids=range(10),
)
def test_first_edge_and_header_are_distinguished(content, nodes, expected, read):
    edges = {frozenset(edge.split("-")) for edge in expected.split()}
    assert set(list_edges(read(content, nodes=nodes))) == edges


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,friend_id,since\n1,2,2019\n1,3,2020\n2,4,2019\n", "--edge-columns"),
        ("u,v,valid_from,valid_to\n1,2,1,3\n2,3,2,4\n", "--edge-columns"),
        ("1 2 1082040961\n1 3 1082155839\n", "--edge-columns"),
        ("12a,70\n1,2\n2,3\n", "row 1 .* could be an edge or a header"),
    ],
    ids=["endpoint named id", "interval", "Unix times", "word among numbers"],
)
def test_other_ambiguities_are_refused(content, message, read):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_selected_columns_are_reported(read):
    network = read(WEIGHTED_LAYOUTS["Gephi"])
    assert network.columns == {"source": "Source", "target": "Target", "weight": "Weight"}
    assert "unused columns, 'Id', 'Label'" in network.warnings[0]


@pytest.mark.parametrize(
    ("content", "listing", "columns", "expected"),
    [
        (format_edges("{i} {u} {v} {w}"), "'1', '2', '3', '4'", ["2", "3", "4"], WEIGHTED),
        (format_edges("{k} {u} {v}"), "'1', '2', '3'", ["2", "3"], UNWEIGHTED),
        (format_edges("{u},{v},{w}", "a,b,c\n"), "'a', 'b', 'c'", ["A", "b", "c"], WEIGHTED),
    ],
    ids=["identifier and weight", "identifier", "names with no role"],
)
def test_ambiguous_columns_must_be_selected(content, listing, columns, expected, read):
    with pytest.raises(ValueError, match=f"{listing}.*--edge-columns"):
        read(content)
    assert list_edges(read(content, columns=columns)) == expected


def test_people_are_not_joined_to_their_ratings(read):
    content = format_edges("{u},film{v},{w}", "person,film,stars\n")
    with pytest.raises(ValueError, match=r"'person', 'film', 'stars'.*--edge-columns"):
        read(content)
    expected = {frozenset([str(u), f"film{v}"]): 1 for u, v, _ in EDGES}
    assert list_edges(read(content, columns=["person", "film"])) == expected


def test_default_pandas_header_is_never_an_extra_edge(read):
    content = pd.DataFrame(EDGES[:30]).to_csv(index=False, columns=[0, 1])
    with pytest.raises(ValueError, match="could be an edge or pandas' default header"):
        read(content)
    assert len(list_edges(read(content, columns=["0", "1"]))) == 30
    assert len(list_edges(read(content, columns=["1", "2"]))) == 31


@pytest.mark.parametrize(("method", "weight"), [("sum", 10), ("mean", 5), ("max", 8)])
def test_conflicting_weights_need_a_merge_method(method, weight, read):
    content = CLEAN + "5,0,8\n"
    with pytest.raises(ValueError, match=r"rows 36, 62.*--merge-edges"):
        read(content)
    assert list_edges(read(content, merge=method)) == WEIGHTED | {frozenset("05"): weight}


def test_spellings_of_an_integer_are_one_node(read):
    content = "from,to\n06001,6003\n06003,1e+05\n100000,6001.0\n"
    network = read(content, nodes=[6001, 6003, 100000])
    assert sorted(network.node_names) == ["100000", "6001", "6003"]
    assert len(list_edges(network)) == 3


def test_spellings_that_the_table_distinguishes_stay_apart(read):
    network = read("from,to\n01,1\n1,a\na,A\n", nodes=["01", "1", "a", "A"])
    assert (len(network.node_names), len(list_edges(network))) == (4, 3)


def test_nodes_may_start_with_a_comment_marker(read):
    content = format_edges("#t{u} #t{v}", "# tags that occur together\n")
    assert len(list_edges(read(content, nodes=[f"#t{i}" for i in NODES]))) == 60


@pytest.mark.parametrize("first_node", [0, 1])
def test_matrix_market_follows_the_numbering_of_the_table(first_node, read):
    header = "%%MatrixMarket matrix coordinate pattern symmetric\n% a path\n3 3 2\n"
    network = read(header + "2 1\n3 2\n", "e.mtx", nodes=np.arange(3) + first_node)
    assert set(list_edges(network)) == {frozenset(f"{i}{i + 1}") for i in np.arange(2) + first_node}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "4,5,6,7\n", "row 62 .* has 4 cells"),
        (CLEAN + "4,9\n", "missing or negative in row 62"),
        (CLEAN + "4,9,heavy\n", "row 62 has 'heavy'.*--edge-columns"),
        (CLEAN.replace("\n", "\n4,9,NA\n", 1), "missing or negative in row 2"),
    ],
    ids=["shifted cells", "no weight", "text weight", "first weight missing"],
)
def test_malformed_row_is_refused_with_applicable_options(content, message, read):
    with pytest.raises(ValueError, match=message) as error_info:
        read(content)
    assert "--missing" not in str(error_info.value) and "--names" not in str(error_info.value)


def write_with_pandas(graph, path, **options):
    nx.to_pandas_edgelist(graph).to_csv(path, **options)


def write_with_scipy(graph, path):
    with path.open("wb") as file:
        io.mmwrite(file, nx.to_scipy_sparse_array(graph, nodelist=sorted(graph)))


def list_rows(graph):
    return [(u, v, *attributes.values()) for u, v, attributes in graph.edges(data=True)]


# These writers name their columns or have a fixed layout, so a refusal is a failure too.
UNAMBIGUOUS_WRITERS = {
    "pandas": lambda graph, path: write_with_pandas(graph, path, index=False),
    "pandas with index": write_with_pandas,
    "pandas, European": lambda graph, path: write_with_pandas(graph, path, sep=";", decimal=","),
    "scipy": write_with_scipy,
}
WRITERS = UNAMBIGUOUS_WRITERS | {
    "networkx": nx.write_edgelist,
    "networkx, weighted": nx.write_weighted_edgelist,
    "networkx, commas": lambda graph, path: nx.write_edgelist(graph, path, delimiter=","),
    "pandas, no header": lambda graph, path: write_with_pandas(graph, path, header=False),
    "pandas, default header": lambda graph, path: pd.DataFrame(list_rows(graph)).to_csv(path),
    "numpy": lambda graph, path: np.savetxt(path, list_rows(graph)),
}


@pytest.mark.parametrize("writer", WRITERS)
@settings(max_examples=25)
@given(st.integers(10, 60), st.sampled_from(["none", "count", "real"]), st.integers(0, 2**31))
def test_written_graph_reads_back_equal_or_is_refused(
    writer, tmp_path_factory, node_count, weights, seed
):
    rng = np.random.default_rng(seed)
    graph = nx.gnm_random_graph(node_count, int(rng.integers(8, 3 * node_count)), seed=seed)
    for _, _, attributes in graph.edges(data=True) if weights != "none" else ():
        attributes["weight"] = int(rng.integers(1, 6)) if weights == "count" else rng.random()
    WRITERS[writer](graph, path := tmp_path_factory.mktemp("graph") / "edges.txt")
    try:
        network = read_network(path, pd.Series(map(str, graph)))
    except ValueError as error:
        assert writer not in UNAMBIGUOUS_WRITERS and "--edge-columns" in str(error)
        return
    edges = graph.edges(data="weight", default=1)
    assert list_edges(network) == {frozenset([str(u), str(v)]): weight for u, v, weight in edges}
