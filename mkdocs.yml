# The manual as a site: `./dev docs` builds it, and `./dev docs serve` shows it.
site_name: Kilnsim
site_description: An SSD architecture simulator for mobile and hybrid flash storage
site_dir: build/site
use_directory_urls: false
hooks: [tools/site_hook.py]
watch: [results, README.md, CHANGELOG.md, CONTRIBUTING.md]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # or it would fetch fonts from another host
  icon:
    logo: material/chip
  features:
    - content.code.copy
    - navigation.footer
    - navigation.prune
    - search.highlight
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: blue grey
      toggle: {icon: material/weather-night, name: Switch to dark colours}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: blue grey
      toggle: {icon: material/weather-sunny, name: Switch to light colours}

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # The anchors that repository browsers give to headings.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

nav:
  - Start: index.md
  - Tutorial: tutorial.md
  - Guides by task:
      - Run a simulation: usage.md
      - Read a result: results.md
      - Replay a trace: traces.md
      - Run fio's job files: fio.md
      - Capture a phone's I/O: android.md
      - Make a paper's evaluation: evaluation.md
      - Sweep and search: sweeps.md
      - Reports and timelines: reports.md
      - Repeat a result: rerun.md
      - Come from MQSim: mqsim.md
      - Model your own drive: calibration.md
      - Model today's phone: phones.md
      - Run a full system:
          - Overview: full-system.md
          - The Linux guest: guest.md
          - QEMU: qemu.md
          - gem5: gem5.md
          - A block device over NBD: nbd.md
  - Method:
      - Publishing a number: method.md
      - What a run measures: figures.md
      - Validation: validation.md
      - Presets fitted to real drives: measured-drives.md
  - The model:
      - The device: device.md
      - Choosing a device: presets.md
      - Timing: timing.md
      - Garbage collection: garbage-collection.md
      - Gears, queues and logical units: interfaces.md
      - WriteBooster: writebooster.md
      - The mapping cache, HPB and HMB: mapping-cache.md
      - Log-block FTLs: log-block.md
      - NAND that ages: ageing.md
      - Parity: parity.md
      - Heat: heat.md
      - Power loss: power-loss.md
      - The NVM tier: nvm.md
      - Memory timing: memory.md
      - Zones: zones.md
      - Workloads on zones: zoned-workloads.md
      - Placement hints and FDP: fdp.md
      - The NVMe controller: nvme.md
      - The UFS controller: ufs.md
  - Schemes:
      - Overview: schemes.md
      - DHeating: dheating.md
      - vFlash: vflash.md
      - Metadata placement: metadata.md
      - FlexFS: flexfs.md
      - LFSS: lfss.md
      - ITEX: itex.md
      - The PRAM log: pram-log.md
  - Extending:
      - Write a policy: policies.md
      - Policies in Python: python-policies.md
      - Three example plug-ins: examples.md
      - The C interface: embedding.md
  - Reference:
      - Commands: reference/commands.md
      - Keys: reference/keys.md
      - Presets: reference/presets.md
      - Result fields: reference/results.md
      - Trace formats: trace-formats.md
      - Files and formats: files.md
      - Glossary: glossary.md
  - Studies:
      - Theory and peers:
          - Theory: repository/results/theory.md
          - MQSim: repository/results/mqsim.md
          - NVMain and Ramulator: repository/results/memory.md
      - Real devices:
          - A Nexus 5 and an NVMe drive: repository/results/devices.md
          - Garbage collection: repository/results/drives.md
          - Reads under writes, SLC cache and power: repository/results/measured-drives.md
          - UFS 4.0: repository/results/ufs4.md
          - UFS 2.1: repository/results/ufs21.md
          - ZNS: repository/results/zones.md
          - FDP: repository/results/fdp.md
          - Read retry and read disturb: repository/results/ageing.md
          - Data sheets: repository/results/data-sheets.md
      - The schemes' papers:
          - Headlines: repository/results/headlines.md
          - DHeating: repository/results/dheating.md
          - vFlash: repository/results/vflash.md
          - Metadata placement: repository/results/metadata.md
          - FlexFS: repository/results/flexfs.md
          - LFSS: repository/results/lfss.md
          - ITEX: repository/results/itex.md
          - The PRAM log: repository/results/pram-log.md
      - Phones:
          - SRAM, HPB and WriteBooster: repository/results/phone-apps.md
          - Which schemes still pay: repository/results/phone-schemes.md
          - A design sweep: repository/results/phone-design.md
          - Apps in QEMU: repository/results/phone.md
          - Apps in gem5: repository/results/phone-gem5.md
          - Zones and hints: zoned-phone.md
          - Zones and hints, in full: repository/results/phone-zones.md
  - Project:
      - README: repository/README.md
      - Contributing: repository/CONTRIBUTING.md
      - Architecture: architecture.md
      - Testing: testing.md
      - Speed and memory: performance.md
      - Changelog: repository/CHANGELOG.md
