rules:
  unpinned-uses:
    config:
      policies:
        # GitHub's own actions are named by their major tag. Any other needs a commit.
        actions/*: ref-pin
        "*": hash-pin
  # It asks for `uses: $/...`, which actionlint 1.7 refuses.
  self-repository:
    disable: true
