#!/usr/bin/env bash
# Draw the rule graphs that the README and workflow.md show. A test fails if they are out of date.
set -euo pipefail
cd "$(dirname "$0")/.."

draw() {
    sed -E 's/, color = "[^"]*"//; s/penwidth=2/penwidth=1/g; s/fontsize=10/fontsize=13/' |
        dot -Grankdir=LR -Gnodesep=0.06 -Granksep=0.25 -Gconcentrate=true -Nheight=0.25 \
            -Ncolor='#0173b2' -Earrowsize=0.5 -Tsvg
}
snakemake --rulegraph | draw >docs/rulegraph.svg
snakemake --rulegraph --config studies=figure1 | draw >docs/rulegraph-figure1.svg
