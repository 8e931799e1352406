import json

import pytest


@pytest.fixture
def explain(folder, ship):
    def run(host):
        (folder / "host.json").write_text(json.dumps(host), encoding="utf-8-sig")
        status, output, _ = ship("explain", "--host", "host.json", "--json")
        assert status == 0
        return json.loads(output)

    return run
