"""From a release in dist/ to a static site that pip and `fetch` install from."""
