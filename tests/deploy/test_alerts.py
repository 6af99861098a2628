"""The alert rules, under promtool."""

from tests.support.deployment import DEPLOY, ROOT, check, read_yaml, tool

[GROUP] = read_yaml("prometheus/rules.yml")["groups"]
ALERTS = {rule["alert"]: rule for rule in GROUP["rules"] if "alert" in rule}


def test_promtool_accepts_the_configuration_and_its_rules():
    check(tool("promtool"), "check", "config", DEPLOY / "prometheus/prometheus.yml")


def test_the_rules_pass_their_promtool_tests():
    check(tool("promtool"), "test", "rules", DEPLOY / "prometheus/rules_test.yml")


def test_every_alert_is_tested_both_firing_and_silent():
    tests = read_yaml("prometheus/rules_test.yml")["tests"]
    cases = [case for test in tests for case in test.get("alert_rule_test", ())]
    assert {case["alertname"] for case in cases if "exp_alerts" in case} == ALERTS.keys()
    assert {case["alertname"] for case in cases if "exp_alerts" not in case} == ALERTS.keys()


def test_every_alert_says_what_to_do_and_is_in_the_docs():
    page = (ROOT / "docs/monitoring.md").read_text()
    for name, rule in ALERTS.items():
        assert rule["annotations"]["action"]
        assert f"| `{name}` | {rule['labels']['severity']} |" in page
