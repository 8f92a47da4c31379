name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - name: Test, lint, regenerate the run from nothing, compare it and audit it
        run: bash .ci/run
      - name: Upload the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: report
          path: build/regenerated/reports/default
      - name: Upload the manual
        uses: actions/upload-artifact@v7
        with:
          name: manual
          path: build/site

  figures:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    defaults:
      run:
        shell: bash # sets pipefail
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - name: Restore the intermediates of an earlier run
        uses: actions/cache@v6
        with:
          path: |
            results
            reports/default
            .snakemake
            ~/.cache/sobolab
          key: figures-${{ github.sha }}
          restore-keys: figures-
      - name: Make the figures that are out of date
        run: |
          python3 -m venv .uv && .uv/bin/pip install -q uv
          .uv/bin/uv run --frozen sobolab run --cores all figures
          .uv/bin/uv run --frozen sobolab clean
      - name: List the numbers and figures that changed
        run: |
          .uv/bin/uv run --frozen sobolab reference check --report reports/default |
            sed 's/^/- /' | tee -a "$GITHUB_STEP_SUMMARY"
      - name: Upload the figures
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: figures
          path: reports/default/figures
