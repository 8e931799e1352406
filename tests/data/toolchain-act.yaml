# `llamaship lock` writes `packages` from `specs`.
format_version: 1
subdir: linux-64
triple: x86_64-conda-linux-gnu
specs: [act=0.2.87]
packages:
- {name: act, version: 0.2.87, build: ha8f183a_0, subdir: linux-64, sha256: 32940eb809e17dd348468437ac96943f27384018e619afd0945db3a9b1dfe0a6}
