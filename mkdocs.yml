site_name: pointmatch
use_directory_urls: false  # so that site/index.html opens without a server
theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from elsewhere
validation:
  omitted_files: warn
  anchors: warn
nav:
  - index.md
  - Using it:
      - Your own scans: scans.md
      - formats.md
      - suggest.md
      - label.md
      - pictures.md
      - python.md
      - sweeps.md
      - Clusters: scaling.md
  - The papers:
      - reproduce.md
      - datasets.md
      - method.md
      - sspc.md
  - Figures:
      - accuracy.md
      - benchmarks.md
  - Reference:
      - api.md
      - Engines: engines.md
      - architecture.md
      - contributing.md
markdown_extensions:
  - pymdownx.superfences
  - pymdownx.snippets: {check_paths: true}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            preload_modules: [augment, backbones]
            show_root_toc_entry: false
            show_source: false
            show_if_no_docstring: false
            merge_init_into_class: true
            docstring_section_style: list
            docstring_options: {warnings: false}
