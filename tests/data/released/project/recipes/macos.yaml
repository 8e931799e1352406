# What macOS adds to every recipe.
format_version: 1

# Apple's compiler uses these unasked.
allowed_instructions:
  - {instruction: cx16, reason: every Intel Mac has it}
  - {instruction: lrcpc, reason: &m1 every arm64 Mac has it}
  - {instruction: ilrcpc, reason: *m1}
  - {instruction: asimdfhm, reason: *m1}
  - {instruction: crc, reason: *m1}
  - {instruction: sha3, reason: *m1}
  - {instruction: complxnum, reason: *m1}
  - {instruction: frint3264, reason: *m1}
