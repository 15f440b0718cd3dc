import json

from kilnsim.validate import runner


def test_every_exact_claim_holds(command):
    finished = command("validate", "--exact", "--json")
    claims = json.loads(finished.stdout)
    assert {"theory"} <= {claim["study"] for claim in claims}
    assert [claim for claim in claims if claim["status"] != "holds" and not claim["cause"]] == []
    assert finished.returncode == 0


def test_a_claim_that_differs_is_kept_with_its_cause(tmp_path):
    study = runner.Study("example", tmp_path)
    study.within("near", "exact", 100, 102.9, 0.03, cause="unused")
    study.within("far", "trend", 100, 103.1, 0.03, cause="a reason")
    rows = [runner.as_dict(claim) for claim in study.claims]
    assert [(row["status"], row.get("cause")) for row in rows] == [("holds", None), ("differs", "a reason")]
