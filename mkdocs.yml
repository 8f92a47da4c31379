# uv run --group docs mkdocs serve
site_name: sobolab
site_description: Laplacian smoothing and Sobolev interpolation, measured against their theory
site_dir: build/site
use_directory_urls: false  # so that the built site also opens from the disk
strict: true
hooks: [docs/site_hooks.py]
validation: {omitted_files: warn, unrecognized_links: warn, anchors: warn}

theme:
  name: readthedocs
  highlightjs: false  # nothing is fetched from another host

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_source: false

extra_css: [docs/site.css]

nav:
  - Overview: README.md
  - Tutorials:
      - docs/tutorials/rerun.md
      - docs/tutorials/extend.md
      - docs/tutorials/table.md
      - docs/tutorials/digits.md
  - User guide:
      - config/README.md
      - docs/report.md
      - docs/workflow.md
      - docs/audit.md
      - docs/cluster.md
      - docs/extending.md
      - docs/your-data.md
      - docs/few-labels.md
  - The library:
      - docs/library.md
      - docs/interpolation.md
      - docs/reference.md
      - docs/speed.md
  - The evidence:
      - docs/method.md
      - docs/open-questions.md
      - docs/statements.md
      - docs/errata.md
  - The project:
      - CHANGELOG.md
      - CONTRIBUTING.md
