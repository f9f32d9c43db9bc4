# The manual as a site: make docs
site_name: Clearway
site_description: Reinforcement-learning tasks for traffic control, in the air and on the road
use_directory_urls: false  # so that the pages also open straight from the disk

theme:
  name: material
  font: false  # the reader's own, and none from another host
  features: [content.code.copy, navigation.footer, search.highlight, toc.integrate]  # the last leaves room for wide tables

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

hooks: [scripts/site_links.py]

# Any warning fails the build.
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - index.md
  - install.md
  - Tutorials:
      - tutorials/retime-a-corridor.md
      - tutorials/train-a-signal-controller.md
      - tutorials/keep-aircraft-apart.md
  - Traffic engineers:
      - retiming.md
      - study-tab.md
      - counts.md
      - projects.md
      - synchro.md
      - audit.md
      - capacity.md
      - report.md
      - street-model.md
      - signals.md
  - Researchers:
      - environments.md
      - training.md
      - methods.md
      - scenarios.md
      - sumo.md
      - papers.md
      - protocols.md
      - faults.md
      - planners.md
      - air-traffic.md
      - bluesky.md
      - deploying.md
      - libraries.md
      - ray.md
  - Teachers and students:
      - agents.md
      - pictures.md
      - contest.md
      - migrating.md
  - Language models:
      - language-models.md
      - server.md
  - Reference:
      - Tasks:
          - flight4d.md
          - sector.md
          - control.md
          - fair.md
          - street.md
      - fidelity.md
      - performance.md
      - architecture.md
      - Changelog: files/CHANGELOG.md
      - Contributing: files/CONTRIBUTING.md
